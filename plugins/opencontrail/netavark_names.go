package main

import (
	"fmt"
	"strings"
)

// containerNames are what podman calls a container on one network.
type containerNames struct {
	Name    string `json:"container_name"` // of the pod, if the container is in one
	Options struct {
		Aliases []string `json:"aliases"`
	} `json:"network_options"`
}

// readNames cannot fail, since a container can do without them.
func (c *netavarkCall) readNames() {
	_ = decodeNetavark(c.stdin, &c.names)
	c.request.Pod.Name = c.names.Name
}

// warnOfAliases tells of those that a person has asked for. They cannot be refused, because
// podman also makes one of --hostname, and Compose gives one to every container.
func (c *netavarkCall) warnOfAliases() {
	for _, alias := range c.names.Options.Aliases {
		if alias != c.names.Name && !strings.HasPrefix(c.request.Key.ContainerID, alias) {
			c.warnUser(fmt.Sprintf("the alias %.80q will not resolve on network %s, because Contrail registers only the container's name", alias, c.request.Key.Network))
		}
	}
}
