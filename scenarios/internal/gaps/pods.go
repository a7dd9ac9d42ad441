package gaps

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admission"
	"github.com/upsim/upsim/scenarios/internal/references"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

var (
	// nodeSelectorAnnotations give every pod of a namespace a node selector.
	nodeSelectorAnnotations = []string{"openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector"}
	// localProvisioner goes by name, since nothing in the API says that a driver's disks stay on their node.
	localProvisioner = regexp.MustCompile(`(?i)\blocal|lvm|hostpath|zfs`)
)

// lookAtPods finds what admission gave pods beyond their templates, and pods whose owners are not run.
func (f *Finder) lookAtPods() {
	seen := map[types.UID]bool{}
	for _, pod := range kube.Pods.List(f.View, "") {
		owner := metav1.GetControllerOfNoCopy(pod)
		if kube.PodFinished(pod) || kube.MirrorPod(pod) || owner != nil && seen[owner.UID] {
			continue
		}
		if owner != nil {
			seen[owner.UID] = true
		}
		gaps := append(f.specGaps(pod.Namespace, &pod.Spec), f.volumeGaps(pod)...)
		if standin.Guard(pod) {
			gaps = append(gaps, gap{assumption: "a guard pod is assumed to come back once its node is uncordoned"})
		}
		if standin.UnknownOwner(pod) != nil && !f.Operated(pod) {
			gaps = append(gaps, gap{
				assumption: "its controller is not run: each of its pods is assumed to come back once its node is uncordoned",
				decisive:   len(kube.Budgets.Selecting(f.View, pod.Namespace, pod.Labels)) > 0,
			})
		}
		if len(gaps) > 0 {
			f.add(f.subjectOf(pod), gaps...)
		}
	}
}

func (f *Finder) specGaps(namespace string, spec *corev1.PodSpec) []gap {
	gaps := gapsIn(spec)
	for _, reference := range references.Of(spec) {
		if reference.Key != "" && reference.LacksKey(f.View, namespace) {
			gaps = append(gaps, gap{assumption: fmt.Sprintf("missing keys do not stop a pod: %s %s is assumed to get its key %s", reference.Kind.Kind, reference.Name, reference.Key)})
		}
	}
	return gaps
}

// selectorGaps covers placement that admission would add, where no pod of a dump shows the result.
func (f *Finder) selectorGaps(workload kube.Object, spec *corev1.PodSpec) (gaps []gap) {
	namespace := kube.Namespaces.Get(f.View, "", workload.GetNamespace())
	if namespace == nil {
		return nil
	}
	added := ptr.Deref(f.Additions[workload.GetUID()], admission.Additions{})
	for _, annotation := range nodeSelectorAnnotations {
		selector, _ := labels.ConvertSelectorToLabelsMap(namespace.Annotations[annotation])
		if len(selector) > 0 && !selector.AsSelectorPreValidated().Matches(labels.Merge(spec.NodeSelector, added.NodeSelector)) {
			gaps = append(gaps, gap{assumption: "its namespace's node selector is not applied: its pods may go to other nodes too", decisive: true})
		}
	}
	return gaps
}

func (f *Finder) volumeGaps(pod *corev1.Pod) (gaps []gap) {
	for _, source := range pod.Spec.Volumes {
		if source.PersistentVolumeClaim == nil {
			continue
		}
		claim := kube.Claims.Get(f.View, pod.Namespace, source.PersistentVolumeClaim.ClaimName)
		if claim == nil {
			continue
		}
		volume := kube.Volumes.Get(f.View, "", claim.Spec.VolumeName)
		if volume != nil && localProvisioner.MatchString(volume.Annotations[volumehelpers.AnnDynamicallyProvisioned]) && !tiedToNode(volume) {
			gaps = append(gaps, gap{assumption: "node-local provisioning is not simulated: its volumes are assumed to be within reach of other nodes", decisive: true})
		}
	}
	return gaps
}

// tiedToNode reports whether a volume's affinity is to something other than a zone.
func tiedToNode(volume *corev1.PersistentVolume) bool {
	affinity := volume.Spec.NodeAffinity
	return affinity != nil && affinity.Required != nil && slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchFields) > 0 || slices.ContainsFunc(term.MatchExpressions, func(match corev1.NodeSelectorRequirement) bool {
			return match.Key != corev1.LabelTopologyZone
		})
	})
}
