package controlnode

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net"
	"strings"
	"sync/atomic"
	"time"
)

const (
	identity  = "network-control@contrailsystems.com"
	keepalive = 3 * time.Second

	// The agent looks for the end of this tag right after the streams namespace.
	streamHeader = `<?xml version="1.0"?><stream:stream from="` + identity + `" to="%s" id="1" version="1.0" ` +
		`xml:lang="en" xmlns="jabber:client" xmlns:stream="http://etherx.jabber.org/streams">`
	configStanza = `<iq type="set" from="` + identity + `" to="%s/config"><config>%s</config></iq>`
)

// request is what matters of a stanza from the agent. On the config channel, a topic is a type
// and a name, such as "virtual-machine:<uuid>". On the route channel it is a routing instance.
type request struct {
	To          string `xml:"to,attr"`
	Subscribe   topic  `xml:"pubsub>subscribe"`
	Unsubscribe topic  `xml:"pubsub>unsubscribe"`
	// A route takes two stanzas. The first has its entry, and the second adds it to an instance or withdraws it.
	Entry      *entry `xml:"pubsub>publish>item>entry"`
	Collection struct {
		Instance   string `xml:"node,attr"`
		Associate  *topic `xml:"associate"`
		Dissociate *topic `xml:"dissociate"`
	} `xml:"pubsub>collection"`
}

type topic struct {
	Name string `xml:"node,attr"`
}

// subscriptions are the topics that the agent has asked for.
type subscriptions map[string]bool

// session is one agent's connection.
type session struct {
	agent                        string
	conn                         net.Conn
	configChanged, routesChanged signal
	configured                   atomic.Bool

	// Only the goroutine that serves the session uses the rest.
	subscribed subscriptions
	config     documents // from which sentConfig was made
	sentConfig graph
	instances  subscriptions
	imports    imports
	lastEntry  entry
	sentRoutes routes
}

// serve keeps an agent's config and routes equal to its part of the whole.
func (s *Server) serve(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, func() { conn.Close() })

	decoder := xml.NewDecoder(conn)
	agent, err := openStream(decoder, conn)
	if err != nil {
		return err
	}
	peer := &session{
		agent: agent, conn: conn, configChanged: newSignal(), routesChanged: newSignal(),
		subscribed: subscriptions{}, instances: subscriptions{},
	}
	s.join(peer)
	defer s.leave(peer)
	requests := make(chan request)
	go func() { cancel(readRequests(ctx, decoder, requests)) }()

	ticks := time.Tick(keepalive)
	for err == nil {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-ticks:
			_, err = io.WriteString(conn, " ")
		case r := <-requests:
			s.handle(peer, r)
		case <-peer.configChanged:
			peer.config = s.source.Documents()
			peer.imports = importsIn(peer.config)
			peer.routesChanged.raise()
			err = peer.sendConfig()
		case <-peer.routesChanged:
			err = peer.sendRoutes(s.routesFor(peer))
		}
	}
	return err
}

func (s *Server) handle(peer *session, r request) {
	switch {
	case strings.HasSuffix(r.To, "/config"):
		peer.subscribed[r.Subscribe.Name] = true
		delete(peer.subscribed, r.Unsubscribe.Name)
		if !peer.hasVM(r.Subscribe) {
			peer.configChanged.raise()
		}
	case r.Subscribe.Name != "":
		peer.instances[r.Subscribe.Name] = true
		peer.routesChanged.raise()
	case r.Unsubscribe.Name != "":
		instance := r.Unsubscribe.Name
		delete(peer.instances, instance)
		maps.DeleteFunc(peer.sentRoutes, func(r route, _ []*path) bool { return r.instance == instance })
		s.changeRoutes(func() { s.routes.withdrawAll(peer, instance) })
	case r.Entry != nil:
		peer.lastEntry = *r.Entry
	case r.Collection.Associate != nil:
		s.changeRoutes(func() { s.routes.add(peer, r.Collection.Instance, peer.lastEntry) })
	case r.Collection.Dissociate != nil:
		s.changeRoutes(func() { s.routes.withdraw(peer, r.Collection.Instance, peer.lastEntry) })
	}
}

// hasVM reports whether a topic is a VM that the agent has been sent. Each new port subscribes to
// its VM, and working out that nothing changes would take processor time from the ADD that is timed.
func (s *session) hasVM(t topic) bool {
	id, isVM := strings.CutPrefix(t.Name, typeVM+":")
	_, sent := s.sentConfig.nodes[node{typeVM, s.config[id].Name}]
	return isVM && sent
}

func (s *session) sendRoutes(wanted routes) error {
	messages, err := wanted.since(s.sentRoutes, s)
	if err != nil || messages == "" {
		return err
	}
	s.sentRoutes = wanted
	_, err = io.WriteString(s.conn, messages)
	return err
}

func (s *session) sendConfig() error {
	wanted, err := graphFor(s.config, s.subscribed)
	if err != nil {
		return err
	}
	changes := wanted.since(s.sentConfig)
	if changes == "" {
		return nil
	}
	s.sentConfig = wanted
	_, err = fmt.Fprintf(s.conn, configStanza, s.agent, changes)
	s.configured.Store(true)
	return err
}

// openStream answers the agent's opening tag, and returns the agent's name.
func openStream(decoder *xml.Decoder, conn net.Conn) (string, error) {
	start, err := nextElement(decoder)
	if err != nil {
		return "", err
	}
	for _, attr := range start.Attr {
		if attr.Name.Local == "from" {
			name := escape(attr.Value)
			_, err := fmt.Fprintf(conn, streamHeader, name)
			return name, err
		}
	}
	return "", fmt.Errorf("<%s> does not say who it is from", start.Name.Local)
}

// readRequests passes on the agent's stanzas.
func readRequests(ctx context.Context, decoder *xml.Decoder, requests chan<- request) error {
	for {
		start, err := nextElement(decoder)
		if err != nil {
			return err
		}
		var r request
		if err := decoder.DecodeElement(&r, &start); err != nil {
			return err
		}
		select {
		case requests <- r:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func nextElement(decoder *xml.Decoder) (xml.StartElement, error) {
	for {
		token, err := decoder.Token()
		// The stream's own tag is never closed, so its end looks like bad XML.
		if err != nil && strings.HasSuffix(err.Error(), "unexpected EOF") {
			err = io.EOF
		}
		if start, ok := token.(xml.StartElement); ok || err != nil {
			return start, err
		}
	}
}
