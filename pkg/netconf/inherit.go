package netconf

import "maps"

// Inherit is ParseLeniently for a Bare config, or a file that holds one. The
// settings come from node, which is another .conf or .conflist file of this plugin.
// The config keeps its own name, version and type, and what its "log" sets.
func Inherit(data, node []byte) (*Config, error) {
	own, err := decodeObject(data)
	if err == nil && own["type"] == nil && own["plugins"] != nil {
		own, err = ourPart(own)
	}
	if err != nil {
		return nil, err
	}
	theirs, err := decodeObject(node)
	if err == nil {
		theirs, err = ourPart(theirs)
	}
	if err != nil {
		return nil, err
	}
	g, overrides := flatten(theirs), flatten(own)
	maps.Copy(g.text, overrides.text)
	if g.unknown = overrides.unknown; g.err == nil {
		g.err = overrides.err
	}
	return parse(own, g)
}
