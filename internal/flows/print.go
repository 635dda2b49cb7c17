package flows

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/opencontrail/cni/internal/terminal"
)

// Printer writes each flow as it comes, so its columns have fixed widths.
type Printer struct {
	Out      io.Writer
	JSON     bool // one object to a line
	WithNode bool

	printed int
}

// Print writes one flow, after the heading if it is the first.
func (p *Printer) Print(f Flow) error {
	p.printed++
	if p.JSON {
		data, _ := json.Marshal(f) // none of its types can fail
		return p.line(string(data))
	}
	if p.printed == 1 {
		if err := p.row("NODE", "SOURCE", "DESTINATION", "PROTO", "PACKETS", "VERDICT"); err != nil {
			return err
		}
	}
	verdict := string(f.Verdict)
	if f.Reason != "" {
		verdict += ": " + f.Reason
	} else if f.Translated {
		verdict += ", translated"
	}
	return p.row(f.Node, f.Source.String(), f.Destination.String(), f.Protocol, strconv.FormatUint(f.Packets, 10), verdict)
}

// Printed is the number of flows so far.
func (p *Printer) Printed() int { return p.printed }

func (p *Printer) row(node, source, destination, protocol, packets, verdict string) error {
	text := fmt.Sprintf("%-28s  %-28s  %-6s  %7s  %s", source, destination, protocol, packets, verdict)
	if p.WithNode {
		text = fmt.Sprintf("%-16s  %s", node, text)
	}
	return p.line(text)
}

func (p *Printer) line(text string) error {
	_, err := fmt.Fprintln(p.Out, terminal.Escape(text))
	return err
}
