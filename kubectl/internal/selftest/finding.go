package selftest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/tracer"
)

// finding is how a check, or a part of one, has gone.
type finding struct {
	status  trace.Status
	detail  string
	blocked bool // a probe has run, and no connection came about
	toTrace *tracePath
}

// tracePath is the sender and the destination of a trace.
type tracePath struct {
	from *corev1.Pod
	to   tracer.Destination
}

func ok(format string, args ...any) finding {
	return finding{status: trace.OK, detail: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) finding {
	return finding{status: trace.Failed, detail: fmt.Sprintf(format, args...)}
}

func unseen(format string, args ...any) finding {
	return finding{status: trace.Unseen, detail: fmt.Sprintf(format, args...)}
}

func (f finding) isOK() bool { return f.status == trace.OK }

func (f finding) withTrace(w *tracePath) finding {
	f.toTrace = w
	return f
}

// advise adds a next step to a failure.
func (f finding) advise(advice string) finding {
	if f.status == trace.Failed {
		f.detail += "; " + advice
	}
	return f
}

// withMeaning puts what a failure shows in front of it.
func (f finding) withMeaning(meaning string) finding {
	if f.status == trace.Failed {
		f.detail = meaning + ": " + f.detail
	}
	return f
}

// leavesUnchecked is the finding of a check that could not be made, because a step before it had the finding
// f.
func (f finding) leavesUnchecked(reason string) finding {
	return unseen("not checked, since %s: %s", reason, f.detail).withTrace(f.toTrace)
}

func (f finding) named(name string) Check {
	return Check{Name: name, Status: f.status, Detail: f.detail}
}
