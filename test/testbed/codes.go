package testbed

// CNI error codes. They are spelled out, and not taken from the plugin, so that a changed code fails a test.
const (
	CodeUnknownContainer uint = 3
	CodeBadEnvironment   uint = 4
	CodeIOFailure        uint = 5
	CodeBadConfig        uint = 7
	CodeTryLater         uint = 11
	CodeCannotAdd        uint = 50  // STATUS: an ADD would fail
	CodePodsAtRisk       uint = 51  // STATUS: running pods may be affected too
	CodeDrifted          uint = 100 // CHECK found a difference
	CodeSuperseded       uint = 101 // a later sandbox of the pod has the port
	CodeUnsatisfied      uint = 102 // Contrail cannot give what was asked for
)
