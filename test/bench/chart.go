package main

import (
	"bytes"
	"fmt"
	"html"
)

// draw makes a bar chart of the medians, with a scale of its own for each panel.
func (r *results) draw(names []string) []byte {
	const labelWidth, barWidth, rowHeight = 150, 420.0, 22
	var body bytes.Buffer
	y := 8
	for _, panel := range []struct {
		title  string
		values byPlugin
	}{{"ADD", r.add}, {fmt.Sprintf("%d ADDs at once", burstSize), r.burst}, {"DEL", r.del}} {
		y += rowHeight
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, panel.title)
		longest := 0.0
		for which := range names {
			longest = max(longest, panel.values[which].median())
		}
		for which, name := range names {
			y += rowHeight
			value, colour := panel.values[which].median(), "#9aa4ae"
			if which == ours {
				colour = "#0b5cad"
			}
			width := barWidth * value / longest
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y, html.EscapeString(name))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/>`, labelWidth, y-13, width, colour)
			fmt.Fprintf(&body, `<text x="%.0f" y="%d">%.1f ms</text>`+"\n", labelWidth+width+6, y, value)
		}
		y += rowHeight / 2
	}
	y += rowHeight
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 %d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
%s<text x="12" y="%d" fill="#57606a" font-size="11">Medians; shorter is better. %s</text>
</svg>
`, y+12, &body, y, html.EscapeString(machine()))
}
