package admission

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/kube"
)

// user is who policies see as the author of the request.
func (r Review) user() user.Info {
	if r.User.Name == "" {
		return &user.DefaultInfo{Name: "upsim", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	}
	return &user.DefaultInfo{Name: r.User.Name, Groups: r.User.Groups}
}

// authorizer answers the questions that an expression asks about permissions.
func (r Review) authorizer() authorizer.UnconditionalAuthorizer {
	return authorizer.AuthorizerFunc(func(_ context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
		who := asked.GetUser()
		if slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) || Permitted(r.View, backend.User{Name: who.GetName(), Groups: who.GetGroups()}, asked) {
			return authorizer.DecisionAllow, "", nil
		}
		return authorizer.DecisionNoOpinion, "", nil
	})
}

// ServiceAccount returns the user that an account's token stands for.
func ServiceAccount(namespace, name string) backend.User {
	return backend.User{Name: serviceaccount.MakeUsername(namespace, name), Groups: append(serviceaccount.MakeGroupNames(namespace), user.AllAuthenticated)}
}

// Permitted reports whether some binding gives a user a role that allows a request for a resource.
func Permitted(view kube.View, who backend.User, request authorizer.Attributes) bool {
	if who.Name == "" {
		return true
	}
	wanted := rbacv1.PolicyRule{
		Verbs: []string{request.GetVerb()}, APIGroups: []string{request.GetAPIGroup()},
		Resources: []string{strings.TrimSuffix(request.GetResource()+"/"+request.GetSubresource(), "/")},
	}
	if name := request.GetName(); name != "" {
		wanted.ResourceNames = []string{name}
	}
	covered, _ := validation.Covers(held(view, who, request.GetNamespace()), []rbacv1.PolicyRule{wanted})
	return covered
}

// held returns the rules that a user has in a namespace, or with none in the whole cluster.
func held(view kube.View, who backend.User, namespace string) (rules []rbacv1.PolicyRule) {
	add := func(namespace string, subjects []rbacv1.Subject, role rbacv1.RoleRef) {
		if slices.ContainsFunc(subjects, func(subject rbacv1.Subject) bool { return is(who, subject, namespace) }) {
			rules = append(rules, rulesOf(view, namespace, role)...)
		}
	}
	for _, binding := range kube.ClusterRoleBindings.List(view, "") {
		add("", binding.Subjects, binding.RoleRef)
	}
	if namespace != "" {
		for _, binding := range kube.RoleBindings.List(view, namespace) {
			add(namespace, binding.Subjects, binding.RoleRef)
		}
	}
	return rules
}

// Escalates reports whether a role or a binding grants what its sender neither has nor may hand out.
func Escalates(view kube.View, who backend.User, object kube.Object) bool {
	var granted []rbacv1.PolicyRule
	exemption := authorizer.AttributesRecord{Verb: "escalate", APIGroup: rbacv1.GroupName, Namespace: object.GetNamespace(), Name: object.GetName()}
	bind := func(role rbacv1.RoleRef) {
		exemption.Verb, exemption.Resource, exemption.Name = "bind", strings.ToLower(role.Kind)+"s", role.Name
		// What the server's own roles grant is known here only roughly.
		if role.Name == "cluster-admin" || role.Kind == kube.Roles.Kind || kube.ClusterRoles.Get(view, "", role.Name) != nil {
			granted = rulesOf(view, object.GetNamespace(), role)
		}
	}
	switch object := object.(type) {
	case *rbacv1.Role:
		granted, exemption.Resource = object.Rules, "roles"
	case *rbacv1.ClusterRole:
		granted, exemption.Resource = object.Rules, "clusterroles"
	case *rbacv1.RoleBinding:
		bind(object.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		bind(object.RoleRef)
	}
	covered, _ := validation.Covers(held(view, who, object.GetNamespace()), granted)
	return !covered && !Permitted(view, who, exemption)
}

func is(who backend.User, subject rbacv1.Subject, namespace string) bool {
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		return serviceaccount.MatchesUsername(cmp.Or(subject.Namespace, namespace), subject.Name, who.Name)
	case rbacv1.GroupKind:
		return slices.Contains(who.Groups, subject.Name)
	}
	return subject.Name == who.Name
}

func rulesOf(view kube.View, namespace string, role rbacv1.RoleRef) []rbacv1.PolicyRule {
	if role.Kind == kube.Roles.Kind {
		if stored := kube.Roles.Get(view, namespace, role.Name); stored != nil {
			return stored.Rules
		}
		return nil
	}
	if stored := kube.ClusterRoles.Get(view, "", role.Name); stored != nil {
		return stored.Rules
	}
	// A real server has these without being given them. All but the first are more generous here.
	all := []string{"*"}
	switch role.Name {
	case "cluster-admin", "admin", "edit":
		return []rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all}, {Verbs: all, NonResourceURLs: all}}
	case "view":
		return []rbacv1.PolicyRule{{Verbs: []string{"get", "list", "watch"}, APIGroups: all, Resources: all}}
	}
	return nil
}
