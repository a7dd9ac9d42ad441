package general

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// Skew checks version-skew, which holds when a new version of the control plane
// keeps the rules of skew, and removes no API that is still in use.
type Skew struct {
	*invariants.Checker
	first, last kinds.Release
	moved       sim.EventID
}

// StartSkew starts that check, for a cluster that runs some release.
func StartSkew(mon *invariants.Monitor, running kinds.Release) *Skew {
	s := &Skew{Checker: mon.Checker(invariants.VersionSkew), first: running, last: running}
	s.AtEnd(s.checkRemovedAPIs)
	return s
}

// Move checks a step of the control plane. kubeletOf gives the release that a node runs.
func (s *Skew) Move(to kinds.Release, event sim.EventID, kubeletOf func(*corev1.Node) kinds.Release) {
	from := s.last
	s.last, s.moved = to, event
	report := func(subject, message, advice string) {
		s.Report(invariants.Finding{Subject: subject, Message: message, Advice: advice, Causes: []sim.EventID{event}})
	}
	if s.Checked("ControlPlane"); to > from+1 || to < from {
		report("ControlPlane", fmt.Sprintf("goes from %s to %s, and an API server may only move to the next minor version", from, to),
			"Go through each minor version in turn, and update the nodes on the way.")
	}
	behind := map[kinds.Release][]string{}
	for _, node := range kube.Nodes.List(s.View, "") {
		s.Checked(node.Name)
		if kubelet := kubeletOf(node); kubelet > to || to-kubelet > mostSkew(kubelet) {
			behind[kubelet] = append(behind[kubelet], node.Name)
		}
	}
	for _, kubelet := range slices.Sorted(maps.Keys(behind)) {
		report("Node/"+behind[kubelet][0], fmt.Sprintf("the kubelet of %s is at %s, and an API server of %s takes none that is newer, or more than %d minor versions older",
			invariants.Listed(behind[kubelet]), kubelet, to, mostSkew(kubelet)), "Update these nodes before the control plane.")
	}
}

func mostSkew(kubelet kinds.Release) kinds.Release {
	if kubelet < 25 {
		return 2
	}
	return 3
}

// checkRemovedAPIs looks at the end, since a later release may have moved an object on.
func (s *Skew) checkRemovedAPIs() {
	for _, row := range kinds.All() {
		for _, version := range row.Versions {
			if !version.ServedBy(s.first) || version.ServedBy(s.last) {
				continue
			}
			for _, object := range s.View.List(row.GroupKind, "") {
				if who := s.userOf(object, version.String()); who != "" {
					s.Report(invariants.Finding{
						Subject: kube.KeyOf(object).String(), Causes: []sim.EventID{s.moved},
						Message: fmt.Sprintf("%s in %s, which %s no longer serves", who, version.GroupVersion, s.last),
						Advice:  "Move its manifest, or the program that writes it, to an API version that both serve, and apply that before the control plane is updated.",
					})
				}
			}
		}
	}
}

// userOf says who still writes an object in an API version, if anyone does.
func (s *Skew) userOf(object kube.Object, apiVersion string) string {
	if m := s.Updater.Manifest(kube.KeyOf(object)); m != nil && m.APIVersion != "" {
		if m.APIVersion != apiVersion {
			return ""
		}
		return "the release has it"
	}
	var applied metav1.TypeMeta
	if json.Unmarshal([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied) == nil && applied.APIVersion == apiVersion {
		return "kubectl last applied it"
	}
	entries := object.GetManagedFields()
	for _, entry := range entries {
		movedOn := slices.ContainsFunc(entries, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.APIVersion != apiVersion && entry.Time.Before(other.Time)
		})
		// The control plane's own programs are updated with it.
		ownProgram := strings.HasPrefix(entry.Manager, "kube-") || strings.HasPrefix(entry.Manager, "api-priority-and-fairness")
		if entry.APIVersion == apiVersion && !movedOn && !ownProgram {
			return entry.Manager + " last wrote it"
		}
	}
	return ""
}
