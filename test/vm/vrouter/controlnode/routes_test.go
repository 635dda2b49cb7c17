package controlnode

import (
	"encoding/xml"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

const (
	blue = "default-domain:demo:blue:blue"
	red  = "default-domain:demo:red:red"
)

// fakeAgent is the other end of a session.
type fakeAgent struct {
	t       *testing.T
	address string
	conn    net.Conn
	updates chan string
}

// update spells out the tags that the real agent reads.
type update struct {
	Items struct {
		Node    string `xml:"node,attr"`
		Retract *struct {
			ID string `xml:"id,attr"`
		} `xml:"retract"`
		Prefix   string   `xml:"item>entry>nlri>address"`
		NextHops []string `xml:"item>entry>next-hops>next-hop>address"`
		Network  string   `xml:"item>entry>virtual-network"`
	} `xml:"event>items"`
}

func (u update) String() string {
	if u.Items.Retract != nil {
		return fmt.Sprintf("%s: retract %s", u.Items.Node, u.Items.Retract.ID)
	}
	return fmt.Sprintf("%s: %s of %s via %s", u.Items.Node, u.Items.Prefix, u.Items.Network, u.Items.NextHops)
}

func connect(t *testing.T, s *Server, address, instance string) *fakeAgent {
	ours, theirs := net.Pipe()
	a := &fakeAgent{t: t, address: address, conn: ours, updates: make(chan string, 16)}
	go func() { _ = s.serve(t.Context(), theirs) }() // it ends with an error when the pipe closes
	go a.read()
	a.write(`<stream:stream from="` + address + `">`)
	a.write(`<iq to="control/config"><pubsub><subscribe node="virtual-router:none"/></pubsub></iq>`)
	a.send(`<subscribe node="` + instance + `"/>`)
	return a
}

func (a *fakeAgent) read() {
	decoder := xml.NewDecoder(a.conn)
	for {
		start, err := nextElement(decoder)
		if err != nil {
			return
		}
		var u update
		if start.Name.Local == "message" && decoder.DecodeElement(&u, &start) == nil {
			a.updates <- u.String()
		}
	}
}

func (a *fakeAgent) write(text string) {
	_, err := io.WriteString(a.conn, text)
	testbed.Must(a.t, err)
}

func (a *fakeAgent) send(request string) {
	a.write(`<iq to="control/bgp-peer"><pubsub>` + request + `</pubsub></iq>`)
}

// publish offers 10.0.0.5/32, or with the verb "dissociate" withdraws it.
func (a *fakeAgent) publish(verb, instance string, preference, sequence int) {
	a.send(fmt.Sprintf(`<publish><item><entry><nlri><af>1</af><safi>1</safi><address>10.0.0.5/32</address></nlri>
		<next-hops><next-hop><af>1</af><address>%s</address><label>23</label></next-hop></next-hops>
		<local-preference>%d</local-preference><sequence-number>%d</sequence-number></entry></item></publish>`,
		a.address, preference, sequence))
	a.send(fmt.Sprintf(`<collection node="%s"><%s node="any"/></collection>`, instance, verb))
}

func (a *fakeAgent) expect(want string) {
	a.t.Helper()
	select {
	case got := <-a.updates:
		testbed.AssertSame(a.t, "the next update for "+a.address, want, got)
	case <-time.After(10 * time.Second):
		a.t.Fatalf("%s was not sent %q", a.address, want)
	}
}

func TestTheBestPathsOfAnAddressAreReflected(t *testing.T) {
	const via = "1/1/" + blue + ": 10.0.0.5/32 of default-domain:demo:blue via "
	sim, _ := simWithPod(t)
	s := New(sim)
	one, two := connect(t, s, "192.0.2.1", blue), connect(t, s, "192.0.2.2", blue)
	for _, step := range []struct {
		by                   *fakeAgent
		verb                 string
		preference, sequence int
		want                 string
	}{
		{one, "associate", 100, 0, via + "[192.0.2.1]"},
		{two, "associate", 100, 0, via + "[192.0.2.1 192.0.2.2]"},
		{two, "associate", 100, 1, via + "[192.0.2.2]"},
		{one, "associate", 200, 0, via + "[192.0.2.1]"},
		{one, "dissociate", 200, 0, via + "[192.0.2.2]"},
	} {
		step.by.publish(step.verb, blue, step.preference, step.sequence)
		one.expect(step.want)
		two.expect(step.want)
	}
	testbed.Must(t, two.conn.Close())
	one.expect("1/1/" + blue + ": retract 10.0.0.5/32")
}

func TestConnectedInstancesShareRoutes(t *testing.T) {
	s := New(Recorded{
		"blue": {Type: typeRoutingInstance, UUID: "blue", Name: blue, Refs: refs("red")},
		"red":  {Type: typeRoutingInstance, UUID: "red", Name: red},
	})
	one, two := connect(t, s, "192.0.2.1", blue), connect(t, s, "192.0.2.2", red)
	one.publish("associate", blue, 100, 0)
	two.expect("1/1/" + red + ": 10.0.0.5/32 of default-domain:demo:blue via [192.0.2.1]")
	one.expect("1/1/" + blue + ": 10.0.0.5/32 of default-domain:demo:blue via [192.0.2.1]")
	two.publish("associate", red, 200, 0)
	one.expect("1/1/" + blue + ": 10.0.0.5/32 of default-domain:demo:red via [192.0.2.2]")
}
