package memory

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/admission"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

var (
	ingresses   = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	tokenVolume = corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
				Items:                []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
				{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
			}}},
		},
	}}
	defaultTolerations = []corev1.Toleration{
		{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
	}
)

func (d *decider) review(r *backend.Request, next kube.Object) admission.Review {
	return admission.Review{State: &d.State, Request: r, Next: next}
}

// Submitted returns a request's object as a webhook is shown it: patched, with
// its defaults, and past the server's own mutating plugins.
func Submitted(review admission.Review) (kube.Object, error) {
	d, r := &decider{State: *review.State}, *review.Request
	body, err := r.Object, error(nil)
	if r.Verb == kube.Patch || r.Verb == kube.PatchStatus {
		body, err = patchedBody(&r)
	}
	if body == nil || err != nil {
		return nil, err
	}
	if body, err = decode(r.Served, body); err != nil || r.Verb != kube.Create {
		return body, err
	}
	r.UID = "00000" // it has none yet, and the name of a pod's token is made from it
	return body, d.admit(&r, body)
}

// admit is what the server's mutating admission plugins do to a new object.
func (d *decider) admit(r *backend.Request, object kube.Object) error {
	switch object := object.(type) {
	case *corev1.Pod:
		d.review(r, object).DefaultLimits(object)
		if err := d.admitServiceAccount(r, object); err != nil {
			return err
		}
		tolerateNodeFailure(&object.Spec)
		if err := d.admitPriority(r, &object.Spec); err != nil {
			return err
		}
		return d.review(r, object).ApplyRuntimeClass(&object.Spec)
	case *corev1.PersistentVolumeClaim:
		d.admitStorageClass(object)
		protect(object, "kubernetes.io/pvc-protection")
	case *corev1.PersistentVolume:
		protect(object, "kubernetes.io/pv-protection")
	default:
		if r.Kind == ingresses {
			d.review(r, object).DefaultIngressClass(object)
		}
	}
	return nil
}

// admitValid is the validating admission plugins, which see only valid objects.
// It returns the changes to the quotas that the request is charged to.
func (d *decider) admitValid(r *backend.Request, object kube.Object) ([]kube.Change, error) {
	review := d.review(r, object)
	if err := review.CheckLimits(); err != nil {
		return nil, err
	}
	if err := review.CheckPodSecurity(); err != nil {
		return nil, err
	}
	if err := d.checkClasses(r, object); err != nil {
		return nil, err
	}
	if err := d.policies.Check(review); err != nil {
		return nil, err
	}
	return review.ChargeQuotas()
}

func (d *decider) checkClasses(r *backend.Request, object kube.Object) error {
	switch object := object.(type) {
	case *corev1.Pod:
		if r.Verb == kube.Create {
			return d.review(r, object).CheckOverhead(&object.Spec)
		}
	case *schedulingv1.PriorityClass:
		if other := d.defaultPriorityClass(); object.GlobalDefault && other != nil && (r.Verb == kube.Create || other.Name != object.Name) {
			return forbidden(r, "PriorityClass %s is already marked as default. Only one default can exist", other.Name)
		}
	case *corev1.PersistentVolumeClaim:
		old, _ := r.Before.(*corev1.PersistentVolumeClaim)
		if r.Verb == kube.Create || object.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
			return nil
		}
		class := kube.StorageClasses.Get(d.View, "", ptr.Deref(object.Spec.StorageClassName, ""))
		if class == nil || !ptr.Deref(class.AllowVolumeExpansion, false) {
			return forbidden(r, "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
		}
	}
	return nil
}

func admitPodUpdate(pod, old *corev1.Pod) {
	tolerateNodeFailure(&pod.Spec)
	pod.Spec.Priority = cmp.Or(pod.Spec.Priority, old.Spec.Priority)
	pod.Spec.PreemptionPolicy = cmp.Or(pod.Spec.PreemptionPolicy, old.Spec.PreemptionPolicy)
}

func protect(object kube.Object, finalizer string) {
	if finalizers := object.GetFinalizers(); !slices.Contains(finalizers, finalizer) {
		object.SetFinalizers(append(slices.Clip(finalizers), finalizer))
	}
}

func (d *decider) admitServiceAccount(r *backend.Request, pod *corev1.Pod) error {
	spec := &pod.Spec
	if kube.MirrorPod(pod) {
		if spec.ServiceAccountName != "" {
			return forbidden(r, "a mirror pod may not reference service accounts")
		}
		return nil
	}
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, "default")
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	account := kube.ServiceAccounts.Get(d.View, r.Namespace, spec.ServiceAccountName)
	if account == nil {
		return forbidden(r, "error looking up service account %s/%s: serviceaccount %[2]q not found", r.Namespace, spec.ServiceAccountName)
	}
	if len(spec.ImagePullSecrets) == 0 {
		spec.ImagePullSecrets = account.ImagePullSecrets
	}
	if ptr.Deref(cmp.Or(spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken), true) {
		mountToken(spec, r.TokenVolume())
	}
	return nil
}

func mountToken(spec *corev1.PodSpec, name string) {
	existing := slices.IndexFunc(spec.Volumes, func(volume corev1.Volume) bool {
		return strings.HasPrefix(volume.Name, backend.TokenVolumePrefix)
	})
	if existing >= 0 {
		name = spec.Volumes[existing].Name
	}
	spec.InitContainers, spec.Containers = slices.Clone(spec.InitContainers), slices.Clone(spec.Containers)
	mounted := false
	for container := range objects.Containers(spec) {
		if !slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.MountPath == tokenPath }) {
			container.VolumeMounts = append(slices.Clip(container.VolumeMounts), corev1.VolumeMount{Name: name, ReadOnly: true, MountPath: tokenPath})
			mounted = true
		}
	}
	if mounted && existing < 0 {
		spec.Volumes = append(slices.Clip(spec.Volumes), corev1.Volume{Name: name, VolumeSource: tokenVolume})
	}
}

func tolerateNodeFailure(spec *corev1.PodSpec) {
	if len(spec.Tolerations) == 0 {
		spec.Tolerations = defaultTolerations
	}
	for _, wanted := range defaultTolerations {
		if !slices.ContainsFunc(spec.Tolerations, func(own corev1.Toleration) bool {
			return (own.Key == wanted.Key || own.Key == "") && (own.Effect == wanted.Effect || own.Effect == "")
		}) {
			spec.Tolerations = append(slices.Clip(spec.Tolerations), wanted)
		}
	}
}

func (d *decider) admitPriority(r *backend.Request, spec *corev1.PodSpec) error {
	var class *schedulingv1.PriorityClass
	if spec.PriorityClassName == "" {
		class = d.defaultPriorityClass()
	} else if class = kube.PriorityClasses.Get(d.View, "", spec.PriorityClassName); class == nil {
		return forbidden(r, "no PriorityClass with name %s was found", spec.PriorityClassName)
	}
	priority, policy := int32(0), corev1.PreemptLowerPriority
	if class != nil {
		spec.PriorityClassName, priority, policy = class.Name, class.Value, ptr.Deref(class.PreemptionPolicy, policy)
	}
	if given := ptr.Deref(spec.Priority, priority); given != priority {
		return forbidden(r, "the integer value of priority (%d) must not be provided in pod spec; "+
			"priority admission controller computed %d from the given PriorityClass name", given, priority)
	}
	if given := ptr.Deref(spec.PreemptionPolicy, policy); given != policy {
		return forbidden(r, "the string value of PreemptionPolicy (%s) must not be provided in pod spec; "+
			"priority admission controller computed %s from the given PriorityClass name", given, policy)
	}
	spec.Priority, spec.PreemptionPolicy = &priority, &policy
	return nil
}

func (d *decider) defaultPriorityClass() (lowest *schedulingv1.PriorityClass) {
	for _, class := range kube.PriorityClasses.List(d.View, "") {
		if class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

func (d *decider) admitStorageClass(claim *corev1.PersistentVolumeClaim) {
	if _, named := claim.Annotations[corev1.BetaStorageClassAnnotation]; named || claim.Spec.StorageClassName != nil {
		return
	}
	var newest *storagev1.StorageClass
	for _, class := range kube.StorageClasses.List(d.View, "") {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || class.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest = class
		}
	}
	if newest != nil {
		claim.Spec.StorageClassName = &newest.Name
	}
}
