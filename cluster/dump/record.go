package dump

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// record is what a collector wrote down about its own work.
type record struct {
	serverVersion string
	refused       []Missing
	// notChecked is what was lacking in the dump that this one was made from.
	notChecked []Note
	// allPods is set if pods were listed in all namespaces at once.
	allPods bool
}

// collector is a tool that saves a cluster a namespace at a time.
type collector int

const (
	mustGather collector = iota + 1
	supportBundle
)

// coverage is what a dump's records and layout say of how much of the cluster it holds.
type coverage struct {
	record
	collectors map[collector]bool
	// podsListed has the namespaces for which a collector wrote a list of pods, empty or not.
	podsListed map[string]bool
}

func (c *coverage) addFile(f *file) {
	if f.collector == 0 {
		return
	}
	if c.collectors == nil {
		c.collectors, c.podsListed = map[collector]bool{}, map[string]bool{}
	}
	if c.collectors[f.collector] = true; f.podsOf != "" {
		c.podsListed[f.podsOf] = true
	}
}

func (c *coverage) add(r record) {
	// Which of two versions is taken must not depend on the order of the files.
	c.serverVersion, c.allPods = max(c.serverVersion, r.serverVersion), c.allPods || r.allPods
	c.refused, c.notChecked = append(c.refused, r.refused...), append(c.notChecked, r.notChecked...)
}

// snapshotRecord reads the fields of a List that upsim wrote.
func snapshotRecord(list map[string]any) (r record) {
	r.serverVersion, _, _ = unstructured.NestedString(list, manifest.ServerVersionField)
	collected, _, _ := unstructured.NestedStringSlice(list, manifest.CollectedField)
	r.allPods = slices.Contains(collected, kube.Pods.Kind)
	refused, _, _ := unstructured.NestedStringSlice(list, manifest.RefusedField)
	for _, kind := range refused {
		r.refused = append(r.refused, Missing{Kind: schema.ParseGroupKind(kind), Cause: "the server refused the snapshot's list"})
	}
	inherited, _, _ := unstructured.NestedStringMap(list, manifest.NotCheckedField)
	for _, subject := range slices.Sorted(maps.Keys(inherited)) {
		r.notChecked = append(r.notChecked, Note{NotChecked, subject, inherited[subject]})
	}
	return r
}

// describeInMustGather takes the lower-case parts of a file's path, without its extension.
func (f *file) describeInMustGather(parts []string) {
	if slices.Contains(parts, "cluster-scoped-resources") {
		f.collector = mustGather
	}
	if last := parts[max(0, len(parts)-4):]; len(last) == 4 && last[0] == "namespaces" && last[2] == "core" && last[3] == "pods" {
		f.collector, f.podsOf = mustGather, last[1]
	}
}

// describeInBundle is like describeInMustGather, and reports whether the file is a support bundle's.
func (f *file) describeInBundle(parts []string) bool {
	if slices.Equal(parts[max(0, len(parts)-2):], []string{"cluster-info", "cluster_version"}) {
		f.readRecord = bundleVersion
		return true
	}
	i := slices.Index(parts, "cluster-resources")
	if i < 0 || len(parts) != i+2 && len(parts) != i+3 {
		return false
	}
	f.collector, parts = supportBundle, parts[i+1:]
	if list, failed := strings.CutSuffix(parts[0], "-errors"); failed && len(parts) == 1 {
		if kind, known := bundleKind(list); known {
			f.readRecord = func(text []byte) record { return bundleErrors(kind, text) }
		}
	} else if slices.Equal(parts, []string{"custom-resources", "custom-resources-errors"}) {
		f.readRecord = func(text []byte) record { return bundleErrors(customResources, text) }
	} else if kind, known := kindsByFileName[parts[0]]; known {
		if f.certain, f.implied = true, kind.WithVersion("v1"); kind == kube.Pods.GroupKind && len(parts) == 2 {
			f.podsOf = parts[1]
		}
	}
	return true
}

// customResources stands for the kinds that a support bundle lists under one name.
var customResources = schema.GroupKind{Kind: "CustomResource"}

// otherBundleLists are a support bundle's names for the lists that kindsByFileName lacks.
var otherBundleLists = map[string]schema.GroupKind{
	"storage": kube.StorageClasses.GroupKind, "priorityclasses": kube.PriorityClasses.GroupKind,
	"serviceaccounts": kube.ServiceAccounts.GroupKind, "configmaps": kube.ConfigMaps.GroupKind,
	"resource-quota": {Kind: "ResourceQuota"}, "limitranges": {Kind: "LimitRange"}, "custom-resource-definitions": kube.CRDs,
	"roles": kube.Roles.GroupKind, "rolebindings": kube.RoleBindings.GroupKind,
	"clusterroles": kube.ClusterRoles.GroupKind, "clusterrolebindings": kube.ClusterRoleBindings.GroupKind,
	"ingress": {Group: "networking.k8s.io", Kind: "Ingress"}, "network-policy": {Group: "networking.k8s.io", Kind: "NetworkPolicy"},
	"validating-webhook-configurations": kube.ValidatingWebhooks.GroupKind, "mutating-webhook-configurations": kube.MutatingWebhooks.GroupKind,
}

func bundleKind(list string) (kind schema.GroupKind, known bool) {
	if kind, known = kindsByFileName[list]; !known {
		kind, known = otherBundleLists[list]
	}
	return kind, known
}

// bundleErrors reads errors by namespace, or else takes the whole list to have failed.
func bundleErrors(kind schema.GroupKind, text []byte) (r record) {
	const cause = "the support bundle records that its list failed"
	var byNamespace map[string]string
	switch compact := strings.Join(strings.Fields(string(text)), ""); {
	case compact == "", compact == "null", compact == "[]", compact == "{}":
	case kind == customResources || json.Unmarshal(text, &byNamespace) != nil:
		r.refused = []Missing{{Kind: kind, Cause: cause}}
	default:
		for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
			r.refused = append(r.refused, Missing{Kind: kind, Namespace: namespace, Cause: cause})
		}
	}
	return r
}

func bundleVersion(text []byte) record {
	var version struct{ Info struct{ GitVersion string } }
	_ = json.Unmarshal(text, &version) // without it, the nodes tell the version
	return record{serverVersion: version.Info.GitVersion}
}
