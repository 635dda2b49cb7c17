package configapi

import "strings"

// An Exposure is a secret that would cross the network without TLS.
type Exposure struct {
	Problem, Advice string
}

// Exposures lists them for this client. A caller that cannot read
// the credentials passes empty ones, and learns of the token alone.
func (c *Client) Exposures() (all []Exposure) {
	if c.options.Credentials == nil {
		return nil
	}
	if strings.HasPrefix(strings.ToLower(c.options.Credentials.AuthURL), "http:") {
		all = append(all, Exposure{"the Keystone password will travel without TLS", "give the credentials an https auth-url"})
	}
	if !c.options.TLS {
		all = append(all, Exposure{"the Keystone token will travel without TLS to the config API", `turn TLS on in that server, and stop setting "apiserver.tls" to false`})
	}
	return all
}
