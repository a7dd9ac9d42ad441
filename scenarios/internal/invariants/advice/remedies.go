// Package advice says why a finding came about and what to do about it. It decides no verdict.
package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// remedies are what to do about a pod, by what the cluster said of it. The first that matches is the root.
var remedies = []struct{ said, advice string }{
	{"failed calling webhook", "Exempt the webhook's own namespace or set its failurePolicy to Ignore, and run it with two replicas and a disruption budget."},
	{"exceeded quota", "The quota has no room for the pod: raise it, or let a rollout remove an old pod before it adds one (maxUnavailable: 1)."},
	{"violates PodSecurity", "Give the pod the security context that its namespace's level demands."},
	{"Multi-Attach", "A ReadWriteOnce volume serves one node at a time: use the Recreate strategy, or a ReadWriteMany volume."},
	{"PersistentVolume's node affinity", pinnedVolume},
	{"volume zone", pinnedVolume},
	{"Insufficient", noRoom},
	{"Too many pods", noRoom},
	{"anti-affinity", "Required anti-affinity leaves the pod no node: add a node, or make the rule preferred."},
	{"topology spread", "The spread constraint leaves the pod no node: raise maxSkew, set nodeTaintsPolicy to Honor, or use ScheduleAnyway."},
	{"free ports", "The pod's host port is taken on every node it may use: add a node, or let a rollout remove an old pod first."},
	{"were unschedulable", "Every node is cordoned or does not suit the pod: check its node selector, affinity and tolerations, or give it another node."},
	{"nodes are available", "No node suits the pod: check its node selector, affinity and tolerations against the nodes."},
	{"pull", "Correct the image's name, or make it available to the nodes."},
	{"not found", "Put back the object that the pod needs, or take the reference out of its template."},
}

const (
	pinnedVolume = "The pod's volume ties it to nodes that cannot take it: keep a spare node in the volume's zone, and replace nodes within their own zone."
	noRoom       = "The cluster has no room for the pod: add a node before the update, or keep one node's worth of capacity free."
)

func ForMessage(said string) string {
	if strings.Contains(said, "PersistentVolume's node affinity") && strings.Contains(said, "anti-affinity") {
		return "The pod's volume ties it to a node that its anti-affinity forbids: give it a new volume elsewhere, or add a node in the volume's zone."
	}
	for _, r := range remedies {
		if strings.Contains(said, r.said) {
			return r.advice
		}
	}
	return ""
}

// ForPod says what to do about a pod that does not serve.
func ForPod(a invariants.Diagnosis) string {
	return cmp.Or(ForMessage(a.Detail), "Find out why the pod does not become ready, and repair that.")
}

// Immutable reports whether a refusal is of a change to a field that cannot change.
func Immutable(refusal string) bool {
	return slices.ContainsFunc([]string{"immutable", "cannot change", "may not change", "are forbidden"}, func(words string) bool { return strings.Contains(refusal, words) })
}

func ForWebhook(refusal string) string {
	if strings.Contains(refusal, "webhook") {
		return ForMessage(refusal)
	}
	return ""
}
