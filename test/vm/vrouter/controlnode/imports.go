package controlnode

// imports says, for each routing instance by name, whose IP routes it gets besides its own.
type imports map[string][]string

// importsIn reads the refs between routing instances, which the schema transformer makes for
// networks that a policy connects. Such a ref works both ways. Route targets are not read.
func importsIn(all documents) imports {
	found := imports{}
	for _, d := range all {
		if d.Type != typeRoutingInstance {
			continue
		}
		for id := range d.Refs {
			if other := all[id]; other.Type == typeRoutingInstance {
				found[d.Name] = append(found[d.Name], other.Name)
				found[other.Name] = append(found[other.Name], d.Name)
			}
		}
	}
	return found
}
