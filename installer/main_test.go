package main

import "github.com/opencontrail/cni/test/confine"

func init() { confine.TestsThatBuild() }
