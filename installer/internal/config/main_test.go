package config

import "github.com/opencontrail/cni/test/confine"

func init() { confine.Tests() }
