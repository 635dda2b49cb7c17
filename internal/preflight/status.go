package preflight

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/opencontrail/cni/internal/wholefile"
)

// StatusVariable names the file in which the DaemonSet's installer leaves its findings
// for its probe, the monitor and doctor.
const StatusVariable = "OPENCONTRAIL_STATUS_FILE"

type status struct {
	Findings  []Finding `json:"findings"`
	Written   time.Time `json:"written"`
	GoodUntil time.Time `json:"goodUntil"`
}

// WriteStatus replaces the file. Its findings count for goodFor.
func WriteStatus(file string, findings []Finding, goodFor time.Duration) error {
	now := time.Now()
	data, err := json.Marshal(status{Findings: findings, Written: now, GoodUntil: now.Add(goodFor)})
	if err != nil {
		return err
	}
	return wholefile.WriteUnsynced(file, data, 0o644)
}

// ReadStatus returns the installer's findings. A file that is missing or out of date stops pods,
// since nobody has seen that they can start.
func ReadStatus(file string) []Finding {
	const advice = "see the log of the installer's container"
	var last status
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return []Finding{stopsPods(installerCheck, "the installer has not finished its first pass: there is no "+file, advice)}
	case err != nil:
		return []Finding{stopsPods(installerCheck, "the installer's findings in "+file+" cannot be read: "+err.Error(), advice)}
	case time.Now().After(last.GoodUntil):
		detail := "the installer's findings are out of date: it has finished no pass since " + last.Written.Format(time.RFC3339)
		return append(last.Findings, stopsPods(installerCheck, detail, advice))
	}
	return last.Findings
}
