package vrouter

import (
	"cmp"
	"context"
	"net/url"
)

// Domain returns the domain of the virtual DNS that has this full name. If the
// agent has the config of no port that uses it, the answer is ErrNotFound.
func (i *Introspect) Domain(ctx context.Context, virtualDNS string) (string, error) {
	page := "/Snh_ShowIFMapAgentReq?table_name=virtual-DNS&node_sub_string=" + url.QueryEscape(virtualDNS)
	objects, err := readPage[string](ctx, i, page, "ShowIFMapAgentResp", "element")
	for _, object := range objects { // each is indented text
		domain := lineAfter(object, "\tdomain-name:")
		if lineAfter(object, "\tname:") == virtualDNS && domain != "" {
			return domain, nil
		}
	}
	return "", cmp.Or(err, i.fail(page, ErrNotFound, nil))
}
