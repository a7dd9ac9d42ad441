package rest

import (
	"slices"
	"strconv"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
)

const aggregatedType = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

type aggregated = apidiscoveryv2.APIGroupDiscoveryList

// describe answers the requests about the server itself.
func (x *exchange) describe() (any, error) {
	if err := x.gateway.Session.AdmitRead(&kinds.Kind{}); err != nil {
		return nil, err
	}
	path := strings.Trim(x.Path, "/")
	if path == "version" {
		running := x.gateway.Session.Kubernetes()
		return version.Info{Major: "1", Minor: strconv.Itoa(int(running.Release)), GitVersion: running.Full}, nil
	}
	groups := groupsOf(x.gateway.Session.Kinds().Served())
	if rest, isOpenAPI := strings.CutPrefix(path, "openapi/v3"); isOpenAPI {
		return openAPI(groups, strings.Trim(rest, "/"))
	}
	switch wantsAll := strings.Contains(x.request.Header.Get("Accept"), aggregatedType); {
	case path == "api" && wantsAll:
		return aggregate(groups[:1]), nil
	case path == "apis" && wantsAll:
		return aggregate(groups[1:]), nil
	case path == "api":
		return metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}}, nil
	case path == "apis":
		all := metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}}
		for _, g := range groups[1:] {
			all.Groups = append(all.Groups, g.describe())
		}
		return all, nil
	}
	for _, g := range groups {
		if path == "apis/"+g.name {
			described := g.describe()
			described.APIVersion, described.Kind = "v1", "APIGroup"
			return described, nil
		}
		for _, v := range g.versions {
			if path == v.path() {
				return v.resources(), nil
			}
		}
	}
	return nil, errNoSuchPath
}

// group has its preferred version first.
type group struct {
	name     string
	versions []*groupVersion
}

type groupVersion struct {
	schema.GroupVersion
	kinds []*kinds.Kind
}

// groupsOf puts the core group first, as the table of kinds does.
func groupsOf(served []*kinds.Kind) (groups []*group) {
	byName, byVersion := map[string]*group{}, map[schema.GroupVersion]*groupVersion{}
	for _, kind := range served {
		if byName[kind.Group] == nil {
			byName[kind.Group] = &group{name: kind.Group}
			groups = append(groups, byName[kind.Group])
		}
		g, v := byName[kind.Group], byVersion[kind.GroupVersion()]
		if v == nil {
			v = &groupVersion{GroupVersion: kind.GroupVersion()}
			g.versions, byVersion[v.GroupVersion] = append(g.versions, v), v
		}
		v.kinds = append(v.kinds, kind)
	}
	for _, g := range groups {
		slices.SortFunc(g.versions, func(a, b *groupVersion) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) })
	}
	return groups
}

func (g *group) describe() metav1.APIGroup {
	described := metav1.APIGroup{Name: g.name}
	for _, v := range g.versions {
		described.Versions = append(described.Versions, metav1.GroupVersionForDiscovery{GroupVersion: v.String(), Version: v.Version})
	}
	described.PreferredVersion = described.Versions[0]
	return described
}

func (v *groupVersion) path() string {
	if v.Group == "" {
		return "api/" + v.Version
	}
	return "apis/" + v.String()
}

func (v *groupVersion) resources() metav1.APIResourceList {
	all := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: v.String()}
	for _, kind := range v.kinds {
		namespaced := kind.Is(kinds.Namespaced)
		all.APIResources = append(all.APIResources, metav1.APIResource{
			Name: kind.Resource, SingularName: kind.Singular, Kind: kind.Kind, Namespaced: namespaced,
			Verbs: verbsOf(kind), ShortNames: kind.ShortNames, Categories: kind.Categories,
		})
		for _, sub := range subresourcesOf(kind) {
			resource := metav1.APIResource{Name: kind.Resource + "/" + sub.Subresource, Kind: sub.ResponseKind.Kind, Namespaced: namespaced, Verbs: sub.Verbs}
			if sub.ResponseKind.Group != kind.Group {
				resource.Group, resource.Version = sub.ResponseKind.Group, sub.ResponseKind.Version
			}
			all.APIResources = append(all.APIResources, resource)
		}
	}
	return all
}

func aggregate(groups []*group) *aggregated {
	all := &aggregated{TypeMeta: metav1.TypeMeta{APIVersion: apidiscoveryv2.SchemeGroupVersion.String(), Kind: "APIGroupDiscoveryList"}}
	for _, g := range groups {
		described := apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: g.name}}
		for _, v := range g.versions {
			one := apidiscoveryv2.APIVersionDiscovery{Version: v.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent}
			for _, kind := range v.kinds {
				scope := apidiscoveryv2.ScopeCluster
				if kind.Is(kinds.Namespaced) {
					scope = apidiscoveryv2.ScopeNamespace
				}
				one.Resources = append(one.Resources, apidiscoveryv2.APIResourceDiscovery{
					Resource: kind.Resource, SingularResource: kind.Singular, ResponseKind: new(metav1.GroupVersionKind(kind.GroupVersionKind)), Scope: scope,
					Verbs: verbsOf(kind), ShortNames: kind.ShortNames, Categories: kind.Categories, Subresources: subresourcesOf(kind),
				})
			}
			described.Versions = append(described.Versions, one)
		}
		all.Items = append(all.Items, described)
	}
	return all
}

func verbsOf(kind *kinds.Kind) []string {
	switch {
	case kind.Is(kinds.ReadOnly):
		return []string{"get", "list"}
	case kind.GroupKind() == kube.Namespaces.GroupKind:
		return []string{"create", "delete", "get", "list", "patch", "update", "watch"}
	}
	return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
}

func subresourcesOf(kind *kinds.Kind) (all []apidiscoveryv2.APISubresourceDiscovery) {
	add := func(has bool, name string, response schema.GroupVersionKind, verbs ...string) {
		if has {
			all = append(all, apidiscoveryv2.APISubresourceDiscovery{Subresource: name, ResponseKind: new(metav1.GroupVersionKind(response)), Verbs: verbs})
		}
	}
	pods := kind.GroupKind() == kube.Pods.GroupKind
	add(pods, "binding", corev1.SchemeGroupVersion.WithKind("Binding"), "create")
	add(pods, "eviction", policyv1.SchemeGroupVersion.WithKind("Eviction"), "create")
	add(kind.GroupKind() == kube.Namespaces.GroupKind, "finalize", kind.GroupVersionKind, "update")
	add(kind.Is(kinds.Scale), "scale", autoscalingv1.SchemeGroupVersion.WithKind("Scale"), "get", "patch", "update")
	add(kind.Is(kinds.Status), "status", kind.GroupVersionKind, "get", "patch", "update")
	return all
}
