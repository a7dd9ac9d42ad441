package mirror

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

var tokenVolume = regexp.MustCompile(backend.TokenVolumePrefix + `[a-z0-9]{5}`)

// decode reads an answer. In a new object, the names that the server made up
// are replaced wherever they occur: a Job has its UID in several labels.
func decode(r *backend.Request, kind *kinds.Kind, body, sent []byte) (kube.Object, error) {
	if r.Before == nil {
		var created metav1.PartialObjectMetadata
		if err := json.Unmarshal(body, &created); err != nil || created.UID == "" {
			return nil, fmt.Errorf("the server answered %.200q, which is no object", body)
		}
		body = bytes.ReplaceAll(body, []byte(created.UID), []byte(r.UID))
		body = tokenVolume.ReplaceAllFunc(body, func(name []byte) []byte {
			if bytes.Contains(sent, name) {
				return name
			}
			return []byte(r.TokenVolume())
		})
	}
	object := kind.New()
	if err := json.Unmarshal(body, object); err != nil {
		return nil, fmt.Errorf("read the server's answer: %w", err)
	}
	object.GetObjectKind().SetGroupVersionKind(kind.GroupKind().WithVersion(kind.Stored))
	object.SetManagedFields(nil)
	return object, nil
}

// restamp replaces what the server took from its clock and its allocators.
func (m *mirror) restamp(r *backend.Request, change kube.Change, a *answer) error {
	next, old := change.New, change.Old
	if old == nil {
		next.SetCreationTimestamp(r.Now)
		next.SetResourceVersion("")
	} else {
		next.SetResourceVersion(old.GetResourceVersion())
	}
	restampDeletion(r, next, old)
	toVirtual := func(stamp *metav1.Time) {
		if stamp != nil && !stamp.Time.Before(a.from) && !stamp.After(a.to) {
			*stamp = r.Now
		}
	}
	switch next := next.(type) {
	case *corev1.Pod:
		for i := range next.Status.Conditions {
			if r.Verb == kube.Create || r.Verb == kube.Bind || r.Verb == kube.Evict {
				toVirtual(&next.Status.Conditions[i].LastTransitionTime)
			}
		}
	case *policyv1.PodDisruptionBudget:
		if stamp, disrupted := next.Status.DisruptedPods[r.Name]; disrupted && r.Verb == kube.Evict {
			toVirtual(&stamp)
			next.Status.DisruptedPods[r.Name] = stamp
			for i := range next.Status.Conditions {
				toVirtual(&next.Status.Conditions[i].LastTransitionTime)
			}
		}
	case *corev1.PersistentVolume:
		toVirtual(next.Status.LastPhaseTransitionTime)
	case *corev1.Service:
		if r.Verb != kube.Delete {
			return m.readdress(r, next, a.sent)
		}
	}
	if change.Kind == kube.CRDs {
		m.completeDefinition(r, next)
	}
	return nil
}

func restampDeletion(r *backend.Request, next, old kube.Object) {
	if !terminating(next) {
		return
	}
	grace := ptr.Deref(next.GetDeletionGracePeriodSeconds(), 0)
	deadline, allowed := r.Deadline(old, grace)
	if next.SetDeletionTimestamp(deadline); allowed != grace {
		next.SetDeletionGracePeriodSeconds(&allowed)
	}
}

// readdress swaps the addresses that the server picked for the simulation's.
func (m *mirror) readdress(r *backend.Request, service *corev1.Service, sent []byte) error {
	spec := &service.Spec
	old, _ := r.Before.(*corev1.Service)
	if old == nil {
		old = &corev1.Service{}
	}
	if address := foreignAddress(r); address != "" {
		spec.ClusterIP, spec.ClusterIPs = address, []string{address}
	} else if spec.ClusterIP != old.Spec.ClusterIP && !bytes.Contains(sent, fmt.Appendf(nil, "%q", spec.ClusterIP)) {
		spec.ClusterIP, spec.ClusterIPs = "", nil
	}
	asked := func(port int32) bool {
		return regexp.MustCompile(fmt.Sprintf(`(odePort|value)":\s*%d\b`, port)).Match(sent)
	}
	for i, port := range spec.Ports {
		kept := slices.ContainsFunc(old.Spec.Ports, func(before corev1.ServicePort) bool {
			return before.Name == port.Name && before.NodePort == port.NodePort
		})
		if port.NodePort != 0 && !kept && !asked(port.NodePort) {
			spec.Ports[i].NodePort = 0
		}
	}
	if port := spec.HealthCheckNodePort; port != old.Spec.HealthCheckNodePort && !asked(port) {
		spec.HealthCheckNodePort = 0
	}
	return m.Addresses.Assign(service)
}

// completeDefinition gives a CRD that the server accepts the parts that are
// the simulation's: the shared schemas, the conversion that the server is never
// given, and the status that its controllers would write.
func (m *mirror) completeDefinition(r *backend.Request, crd kube.Object) {
	modelled := r.Before
	if changes, _ := m.model.Decide(r); len(changes) > 0 {
		modelled = changes[0].New
	}
	if modelled == nil {
		return // the back ends disagree, which the traces will show
	}
	content, source := objects.Content(crd), objects.Content(modelled)
	content["status"] = source["status"]
	objects.Map(content, "spec")["conversion"] = objects.Map(source, "spec", "conversion")
	versions, sources := objects.Maps(content, "spec", "versions"), objects.Maps(source, "spec", "versions")
	for i := range min(len(versions), len(sources)) {
		versions[i]["schema"] = sources[i]["schema"]
	}
	if r.Before != nil {
		generation := r.Before.GetGeneration()
		if !fieldpath.Equal(content["spec"], objects.Content(r.Before)["spec"]) {
			generation++
		}
		crd.SetGeneration(generation)
	}
}
