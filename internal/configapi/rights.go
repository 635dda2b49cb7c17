package configapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
)

// IsTenant reports whether the server shows this user only what its project owns or
// is given, as it does for all but an admin and the global_read_only_role. Such a
// user's lists leave the rest out, with no error.
func (c *Client) IsTenant(ctx context.Context) (bool, error) {
	if c.options.Credentials == nil {
		return false, nil
	}
	var rights struct {
		Token    json.RawMessage `json:"token_info"` // null if the server checks no rights
		Admin    bool            `json:"is_cloud_admin_role"`
		ReadsAll bool            `json:"is_global_read_only_role"`
	}
	err := c.call(ctx, http.MethodGet, "/obj-perms", nil, &rights)
	// RBAC rules have to allow this request too, except for those two roles.
	if reply, ok := errors.AsType[*refusal](err); ok && reply.status == http.StatusForbidden {
		return true, nil
	}
	if errors.Is(err, ErrNotFound) { // a server from before RBAC
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if rights.Token == nil {
		return false, c.badReply(http.MethodGet, "/obj-perms", errors.New("it has no token_info"))
	}
	return string(rights.Token) != "null" && !rights.Admin && !rights.ReadsAll, nil
}
