package admission

import (
	"context"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

func (r Review) dryRun() bool { return false }

// user is who policies see as the author of the request.
func (r Review) user() user.Info {
	return &user.DefaultInfo{Name: "upsim", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
}

// authorizer answers the questions that an expression asks about permissions.
func (r Review) authorizer() authorizer.UnconditionalAuthorizer {
	return authorizer.AuthorizerFunc(func(context.Context, authorizer.Attributes) (authorizer.Decision, string, error) {
		return authorizer.DecisionAllow, "", nil
	})
}
