package trace_test

import "github.com/opencontrail/cni/test/confine"

func init() { confine.Tests() }
