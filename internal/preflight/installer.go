package preflight

// These are the installer's own findings, about what it was asked to bring about.

// Unfinished is a pass that failed or was refused.
func Unfinished(err error) Finding {
	return stopsPods(installerCheck, err.Error(), "")
}

// Unmet is a setting that pods do not get, whether or not they start.
func Unmet(detail, advice string) Finding { return stopsPods(runtimeCheck, detail, advice) }

// Unseen is what could not be checked.
func Unseen(detail, advice string) Finding { return warning(runtimeCheck, detail, advice) }
