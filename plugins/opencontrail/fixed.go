package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// readFixedAddress collects the addresses, the floating IPs and the MAC that the caller asks for, in
// the three places that the CNI conventions have for them.
func (c *call) readFixedAddress() error {
	var args struct{ CNI json.RawMessage }
	_ = c.decode("args", &args) // what is no object asks for nothing
	if err := readFixedInConfig(&c.request, "runtimeConfig", c.input["runtimeConfig"]); err != nil {
		return err
	}
	if err := readFixedInConfig(&c.request, "args.cni", args.CNI); err != nil {
		return err
	}
	// CNI_ARGS yields to the config, but by family, so that a request which is split between them stays whole.
	var fromArgs contrail.Request
	if err := addIPs(&fromArgs, "IP", c.args.list("IP")); err != nil {
		return fault.New(fault.BadEnvironment, "CNI_ARGS: %w", err)
	}
	c.request.IPs = append(c.request.IPs, slices.DeleteFunc(fromArgs.IPs, func(addr netip.Addr) bool {
		return slices.ContainsFunc(c.request.IPs, func(other netip.Addr) bool { return other.Is4() == addr.Is4() })
	})...)
	if err := addFloatingIPs(&c.request, "FLOATING_IP", c.args["FLOATING_IP"]); err != nil {
		return fault.New(fault.BadEnvironment, "CNI_ARGS: %w", err)
	}
	if c.request.MAC != nil {
		return nil
	}
	for _, text := range c.args.list("MAC") {
		if err := setMAC(&c.request, "MAC", text); err != nil {
			return fault.New(fault.BadEnvironment, "CNI_ARGS: %w", err)
		}
	}
	return nil
}

func readFixedInConfig(request *contrail.Request, key string, object json.RawMessage) error {
	if object == nil {
		return nil
	}
	var asked struct {
		IPs        []string `json:"ips"`
		MAC        string   `json:"mac"`
		FloatingIP string   `json:"floating-ip"`
	}
	if err := json.Unmarshal(object, &asked); err != nil {
		return fault.New(fault.BadConfig, "%s: %w", key, err)
	}
	err := cmp.Or(
		addIPs(request, key+".ips", asked.IPs),
		setMAC(request, key+".mac", asked.MAC),
		addFloatingIPs(request, key+".floating-ip", asked.FloatingIP),
	)
	if err != nil {
		return fault.New(fault.BadConfig, "%w", err)
	}
	return nil
}

func addIPs(request *contrail.Request, key string, texts []string) error {
	for _, text := range texts {
		bare, _, _ := strings.Cut(strings.TrimSpace(text), "/") // the subnet decides the prefix length
		addr, err := netip.ParseAddr(bare)
		if err != nil || addr.Zone() != "" {
			return fmt.Errorf("%s %.80q is not an IP address", key, text)
		}
		request.IPs = append(request.IPs, addr.Unmap())
	}
	return nil
}

// addFloatingIPs takes a list with commas.
func addFloatingIPs(request *contrail.Request, key, list string) error {
	if list == "" {
		return nil
	}
	for text := range strings.SplitSeq(list, ",") {
		floating, err := contrail.ParseFloatingIP(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
		request.FloatingIPs = append(request.FloatingIPs, floating)
	}
	return nil
}

func setMAC(request *contrail.Request, key, text string) error {
	if text == "" {
		return nil
	}
	mac, err := vrouter.ParseMAC(text)
	if err != nil {
		return fmt.Errorf("%s %.80q is not a unicast MAC", key, text)
	}
	if request.MAC != nil && !slices.Equal(request.MAC, mac) {
		return fmt.Errorf("%s asks for %s, but %s is requested too", key, mac, request.MAC)
	}
	request.MAC = mac
	return nil
}
