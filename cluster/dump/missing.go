package dump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

// Missing is a part of the cluster that a dump shows it lacks.
type Missing struct {
	// Kind is that of a list which was refused. It is zero for a namespace that was not collected.
	Kind schema.GroupKind
	// Namespace is empty if the dump cannot name one, or lacks the kind in all.
	Namespace string
	// Cause says how the lack is known.
	Cause string
}

// missing must see the objects as they were read.
func (c *completion) missing(covered *coverage) []Missing {
	missing := slices.Concat(covered.refused, c.uncollectedNamespaces(covered))
	slices.SortFunc(missing, func(a, b Missing) int {
		return cmp.Or(compareKinds(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Cause, b.Cause))
	})
	return slices.Compact(missing)
}

// platformNamespace reports whether a must-gather collects a namespace, or leaves it out as empty.
func platformNamespace(name string) bool {
	return name == metav1.NamespaceDefault || name == "openshift" || strings.HasPrefix(name, "openshift-") || strings.HasPrefix(name, "kube-")
}

// ownNamespaces are those of a set that are not the platform's, in order.
func ownNamespaces(set map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), platformNamespace)
}

func (c *completion) uncollectedNamespaces(covered *coverage) (missing []Missing) {
	if covered.allPods {
		return nil
	}
	// inhabited has the namespaces in which the dump has any object.
	inhabited, listed := map[string]bool{}, map[string]bool{}
	maps.Copy(listed, covered.podsListed)
	for key := range c.byKey { // any order
		if inhabited[key.Namespace] = true; key.Group == "" && key.Kind == kube.Pods.Kind {
			listed[key.Namespace] = true
		}
	}
	bundle, gathered := covered.collectors[supportBundle], covered.collectors[mustGather]
	causes := map[string]string{}
	if bundle || gathered {
		for key := range c.byKey { // any order
			name := key.Namespace
			if key.Group == "" && key.Kind == kube.Namespaces.Kind {
				name = key.Name
			}
			if name != "" && !listed[name] && (bundle || !platformNamespace(name)) {
				causes[name] = "the dump names it, and has no list of its pods"
			}
		}
	}
	for _, volume := range all(c, kube.Volumes) {
		claim := volume.Spec.ClaimRef
		if claim == nil || volume.Status.Phase != corev1.VolumeBound || claim.Namespace == "" || listed[claim.Namespace] || inhabited[claim.Namespace] {
			continue
		}
		if bundle || gathered || c.collected[kube.Claims.GroupKind] {
			causes[claim.Namespace] = "a volume is bound to a claim in it"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(causes)) {
		missing = append(missing, Missing{Namespace: name, Cause: causes[name]})
	}
	if gathered && len(missing) == 0 && len(ownNamespaces(listed)) == 0 {
		missing = append(missing, Missing{Cause: "a must-gather holds only the platform's namespaces"})
	}
	return missing
}

// besideDrains are the kinds that cannot change how a drain goes.
var besideDrains = []string{
	"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ServiceAccount", "ConfigMap", "CronJob",
	"Ingress", "IngressClass", "NetworkPolicy", "CustomResourceDefinition", "FeatureGate", customResources.Kind,
}

// missingNotes has one note for the namespaces that are missing, and one for each kind.
func (c *completion) missingNotes(missing []Missing, covered *coverage) (notes []Note) {
	populated := map[string]bool{}
	for _, pod := range all(c, kube.Pods) {
		populated[pod.Namespace] = populated[pod.Namespace] || !kube.PodFinished(pod)
	}
	// The platform's namespaces show that a whole must-gather was taken, and not only some namespaces by name.
	if own := ownNamespaces(covered.podsListed); covered.collectors[mustGather] && len(own) > 0 && covered.podsListed["openshift-cluster-version"] {
		notes = append(notes, Note{Assumed, kube.Namespaces.Kind, "a must-gather does not list namespaces, so these are assumed to be all of your own: " + some(own)})
	}
	for len(missing) > 0 {
		first, bears := missing[0], false
		var namespaces []string
		for ; len(missing) > 0 && missing[0].Kind == first.Kind; missing = missing[1:] {
			name := missing[0].Namespace
			if bears = bears || name == "" || populated[name] || !covered.podsListed[name]; name != "" {
				namespaces = append(namespaces, name)
			}
		}
		cause := first.Cause
		if first.Namespace != "" {
			cause += " in " + some(namespaces)
		}
		switch {
		case first.Kind.Empty():
			notes = append(notes, namespacesNote(first, namespaces))
		case bears && !slices.Contains(besideDrains, first.Kind.Kind):
			notes = append(notes, Note{NotChecked, first.Kind.Kind, cause + ", so what those objects would do cannot be seen; take the dump as a user who may list them"})
		default:
			notes = append(notes, Note{Input, first.Kind.Kind, cause + "; that does not change how a drain goes"})
		}
	}
	return append(notes, covered.notChecked...)
}

func namespacesNote(first Missing, names []string) Note {
	lack := first.Cause
	if len(names) > 0 {
		lack = fmt.Sprintf("namespaces were not collected: %s (%s: %s)", some(names), first.Namespace, first.Cause)
	}
	return Note{NotChecked, kube.Namespaces.Kind, lack + ", so the workloads that may block a drain or go down cannot be seen; " +
		"use `upsim snapshot`, or add the output of `oc adm inspect ns/NAME` for each of your own namespaces"}
}

// joinGaps leaves out a guess that a kind was not collected where a record says why.
func joinGaps(recorded, guessed []Note) []Note {
	return append(recorded, slices.DeleteFunc(guessed, func(guess Note) bool {
		return slices.ContainsFunc(recorded, func(note Note) bool { return note.Kind == guess.Kind && note.Subject == guess.Subject })
	})...)
}
