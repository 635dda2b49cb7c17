package vrouter

import (
	"context"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
)

// Each release has its own reasons, about fifty. Each becomes a metric's label, so a page may not name too many.
const (
	maxReasons      = 128
	maxReasonLength = 64
)

// Drops counts the packets that vRouter has dropped on the whole node, by its own names for
// the reasons, such as "flow_action_drop". A name has only lower-case letters, digits and "_".
func (i *Introspect) Drops(ctx context.Context) (map[string]uint64, error) {
	const page = "/Snh_KDropStatsReq"
	var response struct {
		Fields []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	}
	if err := i.readRecord(ctx, page, "KDropStatsResp", "ErrResp", &response); err != nil {
		return nil, err
	}
	drops := map[string]uint64{}
	for _, field := range response.Fields {
		reason, isCounter := strings.CutPrefix(field.XMLName.Local, "ds_")
		if !isCounter || !countsLosses(reason) {
			continue
		}
		count, err := strconv.ParseUint(field.Value, 10, 64)
		if err != nil || !isReason(reason) {
			return nil, i.fail(page, ErrBadReply, fmt.Errorf("%.80q is %.40q", field.XMLName.Local, field.Value))
		}
		drops[reason] = count
	}
	if len(drops) == 0 || len(drops) > maxReasons {
		return nil, i.fail(page, ErrBadReply, fmt.Errorf("it has %d reasons", len(drops)))
	}
	return drops, nil
}

func countsLosses(field string) bool {
	switch field {
	case "rid": // the router's number
		return false
	case "cloned_original": // vRouter has sent copies of a broadcast, or is done with its copy of a fragment
		return false
	case "duplicated": // it has given the agent a copy in the packet's place
		return false
	}
	return true
}

func isReason(name string) bool {
	return name != "" && len(name) <= maxReasonLength && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
