// Package gaps finds what a cluster uses and upsim does not model.
package gaps

import (
	"cmp"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admission"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/standin"
)

const (
	noAutoscaling     = "autoscaling is not simulated: replicas and requests are assumed to stay as they are"
	noNodeAutoscaling = "node autoscaling is not simulated: no node is added for a pod that does not fit"
)

// unmodelledKinds has the assumption made about each kind that bears on an update.
var unmodelledKinds = map[schema.GroupKind]string{
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:        noAutoscaling,
	{Group: "autoscaling.k8s.io", Kind: "VerticalPodAutoscaler"}:   noAutoscaling,
	{Group: "keda.sh", Kind: "ScaledObject"}:                       noAutoscaling,
	{Group: "autoscaling.openshift.io", Kind: "MachineAutoscaler"}: noNodeAutoscaling,
	{Group: "karpenter.sh", Kind: "NodePool"}:                      noNodeAutoscaling,

	{Kind: "ResourceQuota"}:           "quotas are not enforced: a surge or replacement pod is assumed to fit",
	{Kind: "LimitRange"}:              "limit ranges are not applied: new pods have only the requests of their template",
	{Kind: "ReplicationController"}:   "replication controllers are not run: none makes or removes a pod",
	kube.CronJobs.GroupKind:           "schedules are not simulated: no Job is assumed to start during the update",
	kube.MutatingWebhooks.GroupKind:   "webhooks are not called: one with a ready pod is assumed to change nothing",
	kube.ValidatingWebhooks.GroupKind: "webhooks are not called: one with a ready pod is assumed to admit everything",

	{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicyBinding"}: "admission policies are not evaluated: they are assumed to admit everything",
}

var (
	csiDrivers     = schema.GroupKind{Group: kube.StorageClasses.Group, Kind: "CSIDriver"}
	runtimeClasses = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	// nodeSelectorAnnotations give every pod of a namespace a node selector.
	nodeSelectorAnnotations = []string{"openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector"}
	// inspectedKinds need an assumption only for some of their objects, as workloads do.
	inspectedKinds = []schema.GroupKind{kube.Jobs.GroupKind, kube.Pods.GroupKind, kube.Volumes.GroupKind, csiDrivers}
	// localProvisioner goes by name, since nothing in the API says that a driver's disks stay on their node.
	localProvisioner = regexp.MustCompile(`(?i)\blocal|lvm|hostpath|zfs`)
)

// Finder looks for the features in use that the model leaves out.
type Finder struct {
	View    kube.View
	Timings format.Timings
	// Additions has what admission gives the new pods of a workload from the dump.
	Additions map[types.UID]*admission.Additions
	Warn      invariants.Warn

	warned map[string]bool
}

// Look states an assumption for each such feature, once.
func (f *Finder) Look() {
	if f.warned == nil {
		f.warned = map[string]bool{}
	}
	warn := func(subject, assumption string) {
		if !f.warned[subject+assumption] {
			f.warned[subject+assumption] = true
			f.Warn(invariants.NotModelled, subject, assumption)
		}
	}
	for _, kind := range f.View.Kinds() {
		assumption := unmodelledKinds[kind]
		if assumption == "" && kind.Group != kube.Deployments.Group && !slices.Contains(inspectedKinds, kind) {
			continue
		}
		for _, object := range f.View.List(kind, "") {
			if assumption := cmp.Or(assumption, storageAssumption(object)); assumption != "" {
				warn(kube.KeyOf(object).String(), assumption)
			}
			subject, spec := podSpecOf(object)
			if spec == nil {
				continue
			}
			for _, assumption := range slices.Concat(podAssumptions(object, spec), f.startAssumptions(object.GetNamespace(), spec), f.admissionAssumptions(object, spec)) {
				warn(subject, assumption)
			}
		}
	}
}

// admissionAssumptions covers placement that admission would add, where no pod of a dump shows the result.
func (f *Finder) admissionAssumptions(object kube.Object, spec *corev1.PodSpec) (assumptions []string) {
	if kube.TemplateOf(object) == nil {
		return nil
	}
	added := ptr.Deref(f.Additions[object.GetUID()], admission.Additions{})
	if namespace := kube.Namespaces.Get(f.View, "", object.GetNamespace()); namespace != nil {
		for _, annotation := range nodeSelectorAnnotations {
			selector, _ := labels.ConvertSelectorToLabelsMap(namespace.Annotations[annotation])
			if len(selector) > 0 && !selector.AsSelectorPreValidated().Matches(labels.Merge(spec.NodeSelector, added.NodeSelector)) {
				assumptions = append(assumptions, "its namespace's node selector is not applied: its pods may go to other nodes too")
			}
		}
	}
	if class, ok := f.View.Get(runtimeClasses, "", ptr.Deref(spec.RuntimeClassName, "")).(*unstructured.Unstructured); ok &&
		(class.Object["scheduling"] != nil || class.Object["overhead"] != nil) && added.Parts() == nil {
		assumptions = append(assumptions, "its RuntimeClass's scheduling and overhead are not applied: its pods are placed by their template alone")
	}
	return assumptions
}

// storageAssumption returns "" for an object that needs none.
func storageAssumption(object kube.Object) string {
	switch object := object.(type) {
	case *corev1.PersistentVolume:
		if localProvisioner.MatchString(object.Annotations[volumehelpers.AnnDynamicallyProvisioned]) && !tiedToNode(object) {
			return "node-local provisioning is not simulated: the volume is assumed to be within reach of other nodes"
		}
	case *unstructured.Unstructured:
		if tracked, _, _ := unstructured.NestedBool(object.Object, "spec", "storageCapacity"); tracked && kube.KindOf(object) == csiDrivers {
			return "storage capacity is not simulated: a new volume is assumed to fit anywhere"
		}
	}
	return ""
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

// podSpecOf returns the pod spec of a topmost workload or of a pod that has none.
func podSpecOf(object kube.Object) (subject string, spec *corev1.PodSpec) {
	if pod, ok := object.(*corev1.Pod); ok && !kube.PodFinished(pod) && !kube.MirrorPod(pod) {
		if owner := standin.UnknownOwner(pod); owner != nil {
			return owner.Kind + "/" + pod.Namespace + "/" + owner.Name, &pod.Spec
		} else if len(pod.OwnerReferences) == 0 {
			return kube.KeyOf(pod).String(), &pod.Spec
		}
	}
	owner := metav1.GetControllerOfNoCopy(object)
	if template := kube.TemplateOf(object); template != nil && (owner == nil || owner.Kind != kube.Deployments.Kind) {
		return kube.KeyOf(object).String(), &template.Spec
	}
	return "", nil
}

func podAssumptions(object kube.Object, spec *corev1.PodSpec) []string {
	var assumptions []string
	assume := func(applies bool, assumption string) {
		if applies {
			assumptions = append(assumptions, assumption)
		}
	}
	switch object := object.(type) {
	case *corev1.Pod:
		assume(standin.Guard(object), "a guard pod is assumed to come back once its node is uncordoned")
		assume(standin.UnknownOwner(object) != nil, "its controller is not run: each of its pods is assumed to come back once its node is uncordoned")
	case *appsv1.ReplicaSet:
		assume(metav1.GetControllerOfNoCopy(object) != nil, "its controller is not run: it is assumed to keep its replicas and template")
	case *appsv1.StatefulSet:
		rolling := object.Spec.UpdateStrategy.RollingUpdate
		assume(rolling != nil && rolling.MaxUnavailable != nil && rolling.MaxUnavailable.String() != "1", "maxUnavailable is not simulated: it rolls one pod at a time")
	case *batchv1.Job:
		assume(object.Spec.PodFailurePolicy != nil || object.Spec.SuccessPolicy != nil, "its failure and success policies are not simulated: only backoffLimit counts")
		assume(object.Spec.CompletionMode != nil && *object.Spec.CompletionMode == batchv1.IndexedCompletion,
			"completion indexes are not simulated: any pod's success counts, and so does any pod's failure")
	}
	assume(spec.ActiveDeadlineSeconds != nil, "a pod's activeDeadlineSeconds is not simulated: its pods run on")
	assume(spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName, "its scheduler is not simulated: the default one places its pods")
	assume(len(spec.ResourceClaims) > 0, "dynamic resource claims are not simulated: every node is assumed to satisfy them")
	assume(len(spec.SchedulingGates) > 0, "what lifts its scheduling gates is not run: its new pods are assumed to wait for ever")
	assume(slowToStop(spec), "preStop hooks are not run: its pods are assumed to stop after the podStop timing, not their long grace period")
	assume(len(spec.ReadinessGates) > 0, "readiness gates are not simulated: they are assumed to pass")
	assume(slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil }),
		"ephemeral volumes are not simulated: every node is assumed to provide them")
	return assumptions
}

// slowToStop reports whether a hook could hold a pod, and so a drain, for much longer than a simulated pod takes.
func slowToStop(spec *corev1.PodSpec) bool {
	const longGraceSeconds = 300
	return ptr.Deref(spec.TerminationGracePeriodSeconds, 0) > longGraceSeconds &&
		slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Lifecycle != nil && c.Lifecycle.PreStop != nil })
}
