package endpoints

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
)

const endpointsPerSlice = 100

// edit is one sync's changes to the slices of a Service.
type edit struct {
	*ledger
	env      *control.Env
	selector *metav1.LabelSelector
	drafts   []*draft
}

// draft shares its endpoints with the stored slice until it is modified.
type draft struct {
	discoveryv1.EndpointSlice
	modified bool
}

func (d *draft) modify() {
	if !d.modified {
		d.Endpoints, d.modified = slices.Clone(d.Endpoints), true
	}
}

// survey starts a ledger in which every pod, listed or selected, counts as changed.
func (e *edit) survey(service *corev1.Service) {
	e.ledger = &ledger{service: service, sliceOf: map[string]string{}}
	for _, d := range e.drafts {
		for i := len(d.Endpoints) - 1; i >= 0; i-- {
			if target := d.Endpoints[i].TargetRef; target != nil && e.sliceOf[target.Name] == "" {
				e.sliceOf[target.Name] = d.Name
				e.changed = append(e.changed, target.Name)
				continue
			}
			d.modify()
			d.Endpoints = slices.Delete(d.Endpoints, i, i+1)
		}
	}
	for _, pod := range kube.Pods.Select(e.env.View, service.Namespace, e.selector) {
		e.changed = append(e.changed, pod.Name)
	}
}

// apply updates and removes before it adds, so that emptied slices are used again.
func (e *edit) apply(pods []string) {
	var homeless []*entry
	for _, name := range pods {
		var wanted *entry
		if pod := kube.Pods.Get(e.env.View, e.service.Namespace, name); listable(pod) && kube.Matches(e.selector, pod.Labels) {
			wanted = entryFor(e.env.View, e.service, pod)
		}
		d, at := e.find(name)
		switch {
		case d != nil && wanted != nil && wanted.belongsIn(&d.EndpointSlice):
			if !sameEndpoint(&d.Endpoints[at], &wanted.endpoint) {
				d.modify()
				d.Endpoints[at] = wanted.endpoint
			}
			continue
		case d != nil:
			d.modify()
			d.Endpoints = slices.Delete(d.Endpoints, at, at+1)
			delete(e.sliceOf, name)
		}
		if wanted != nil {
			homeless = append(homeless, wanted)
		}
	}
	for _, wanted := range homeless {
		d := e.roomFor(wanted)
		d.modify()
		d.Endpoints, d.Ports = append(d.Endpoints, wanted.endpoint), wanted.ports
		e.sliceOf[wanted.endpoint.TargetRef.Name] = d.Name
	}
}

// find returns where a pod is listed, or nil.
func (e *edit) find(pod string) (*draft, int) {
	name := e.sliceOf[pod]
	for _, d := range e.drafts {
		if d.Name != name {
			continue
		}
		for at := range d.Endpoints {
			if target := d.Endpoints[at].TargetRef; target != nil && target.Name == pod {
				return d, at
			}
		}
	}
	return nil, 0
}

func (e *edit) roomFor(wanted *entry) *draft {
	for _, d := range e.drafts {
		if len(d.Endpoints) < endpointsPerSlice && wanted.belongsIn(&d.EndpointSlice) {
			return d
		}
	}
	for _, d := range e.drafts {
		if len(d.Endpoints) == 0 && d.AddressType == wanted.family {
			return d
		}
	}
	return e.newDraft(wanted.family)
}

func (e *edit) newDraft(family discoveryv1.AddressType) *draft {
	service := e.service
	labels := control.With(service.Labels, discoveryv1.LabelServiceName, service.Name, discoveryv1.LabelManagedBy, managedBy)
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		labels[corev1.IsHeadlessService] = ""
	}
	d := &draft{modified: true, EndpointSlice: discoveryv1.EndpointSlice{
		TypeMeta: metav1.TypeMeta{APIVersion: "discovery.k8s.io/v1", Kind: kube.EndpointSlices.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: service.Namespace, GenerateName: service.Name + "-", Name: e.env.GenerateName(service.Name + "-"),
			Labels: labels, OwnerReferences: control.ControlledBy(service),
		},
		AddressType: family,
	}}
	e.drafts = append(e.drafts, d)
	return d
}

// write stores what was modified and deletes what is empty. A Service without
// endpoints keeps one empty slice.
func (e *edit) write() error {
	if len(e.drafts) == 0 {
		e.newDraft(discoveryv1.AddressTypeIPv4)
	}
	for i, d := range e.drafts {
		var err error
		switch {
		case len(d.Endpoints) == 0 && (i > 0 || len(e.sliceOf) > 0):
			err = e.env.Remove(&d.EndpointSlice, "is empty")
		case !d.modified:
		case d.UID == "":
			_, err = control.Send(e.env, kube.Create, &d.EndpointSlice, d.summary())
		default:
			_, err = control.Send(e.env, kube.Update, &d.EndpointSlice, d.summary())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) summary() string {
	ready := 0
	for i := range d.Endpoints {
		if ptr.Deref(d.Endpoints[i].Conditions.Ready, true) {
			ready++
		}
	}
	return fmt.Sprintf("%d of %d endpoints ready", ready, len(d.Endpoints))
}
