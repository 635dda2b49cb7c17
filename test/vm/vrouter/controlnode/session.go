package controlnode

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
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

// request is what matters of a stanza from the agent. A topic is a type and a
// name, such as "virtual-machine:<uuid>".
type request struct {
	To          string `xml:"to,attr"`
	Subscribe   topic  `xml:"pubsub>subscribe"`
	Unsubscribe topic  `xml:"pubsub>unsubscribe"`
}

type topic struct {
	Name string `xml:"node,attr"`
}

// subscriptions are the topics that the agent has asked for.
type subscriptions map[string]bool

// session is one agent's connection.
type session struct {
	agent         string
	conn          net.Conn
	configChanged signal
	configured    atomic.Bool

	// Only the goroutine that serves the session uses the rest.
	subscribed subscriptions
	sentConfig graph
}

// serve keeps an agent's config equal to its part of the whole.
func (s *Server) serve(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(ctx, func() { conn.Close() })

	decoder := xml.NewDecoder(conn)
	agent, err := openStream(decoder, conn)
	if err != nil {
		return err
	}
	peer := &session{agent: agent, conn: conn, configChanged: newSignal(), subscribed: subscriptions{}}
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
			peer.subscribed[r.Subscribe.Name] = true
			delete(peer.subscribed, r.Unsubscribe.Name)
			peer.configChanged.raise()
		case <-peer.configChanged:
			err = peer.sendConfig(s.config())
		}
	}
	return err
}

func (s *session) sendConfig(all documents) error {
	wanted, err := graphFor(all, s.subscribed)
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

// readRequests passes on the stanzas for the config channel.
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
		if !strings.HasSuffix(r.To, "/config") {
			continue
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
