package integration

import (
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	ipv4Only  = "default-domain:demo:four" // the default
	dualStack = "default-domain:demo:both"
)

var eachFamily = testbed.Options{Sim: contrailsim.Options{Networks: []contrailsim.Network{
	{Name: ipv4Only, Subnets: contrailsim.Subnets("10.32.0.0/24")},
	{Name: dualStack, Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64"), DualStackPods: true},
	{Name: six, Subnets: contrailsim.Subnets("fd00:3::/80")},
}}}
