package podprobe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const resendEvery = 500 * time.Millisecond

// ping sends echo requests until one is answered. ARP would prove less: the pod's
// cache may still hold the answer that ADD waited for.
func ping(ctx context.Context, g gateway, wait time.Duration) error {
	network, request := "udp4", icmp.Message{Type: ipv4.ICMPTypeEcho, Body: &icmp.Echo{}}
	if g.address.Is6() {
		network, request.Type = "udp6", ipv6.ICMPTypeEchoRequest
	}
	packet, err := request.Marshal(nil)
	if err != nil {
		return err
	}
	// A ping socket needs no capability, and the kernel hands it only the replies to its own requests.
	conn, err := icmp.ListenPacket(network, "")
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("cannot ping %s: %w; the pod's sysctl net.ipv4.ping_group_range must include group %d", g, err, os.Getegid())
	}
	if err != nil {
		return fmt.Errorf("cannot ping %s: %w", g, err)
	}
	defer conn.Close()

	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	to := &net.UDPAddr{IP: g.address.AsSlice(), Zone: g.link}
	for ctx.Err() == nil {
		err := exchange(conn, packet, to)
		if err == nil {
			return nil
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("cannot ping %s: %w", g, err)
		}
	}
	return fmt.Errorf("%s did not answer a ping in %v; run opencontrail doctor on the pod's node, "+
		"and check that the network is not layer 2, whose gateway never answers", g, wait)
}

func exchange(conn *icmp.PacketConn, packet []byte, to net.Addr) error {
	if err := conn.SetDeadline(time.Now().Add(resendEvery)); err != nil {
		return err
	}
	if _, err := conn.WriteTo(packet, to); err != nil {
		return err
	}
	_, _, err := conn.ReadFrom(make([]byte, len(packet)))
	return err
}
