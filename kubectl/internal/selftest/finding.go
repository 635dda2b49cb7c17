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
	toTrace *way
}

// way is what a trace follows.
type way struct {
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

func (f finding) tracing(w *way) finding {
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

// means puts what a failure shows in front of it.
func (f finding) means(meaning string) finding {
	if f.status == trace.Failed {
		f.detail = meaning + ": " + f.detail
	}
	return f
}

// prevents turns the finding of what a check depends on into that of the check.
func (f finding) prevents(reason string) finding {
	return unseen("not checked, since %s: %s", reason, f.detail).tracing(f.toTrace)
}

func (f finding) named(name string) Check {
	return Check{Name: name, Status: f.status, Detail: f.detail}
}
