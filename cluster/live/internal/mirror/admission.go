package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/admission"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/internal/quota"
	"github.com/upsim/upsim/cluster/kube"
)

var (
	policyKind  = schema.GroupKind{Group: kube.ValidatingWebhooks.Group, Kind: "ValidatingAdmissionPolicy"}
	bindingKind = schema.GroupKind{Group: kube.ValidatingWebhooks.Group, Kind: "ValidatingAdmissionPolicyBinding"}
)

// admit is ask, with what the server's admission plugins need around it.
func (m *mirror) admit(r *backend.Request) ([]kube.Change, error) {
	if r.Kind == bindingKind {
		return m.askAboutBinding(r)
	}
	changes, refusal := m.ask(r)
	if r.Namespace == "" || r.Verb != kube.Create && r.Verb != kube.Update && r.Verb != kube.Patch {
		return changes, refusal
	}
	var charges []kube.Change
	var err error
	if rehearses(r) && len(changes) == 1 { // a dry run is checked against quotas, and charged to none
		charges, err = admission.Review{State: &m.State, Request: r, Next: changes[0].New}.ChargeQuotas()
	} else {
		charges, err = m.readCharges(r)
	}
	for _, charge := range charges {
		// The server leaves a quota charged for a request that fails later on. Here a refusal changes nothing.
		if m.unsettled[quota.Kind] = true; refusal != nil {
			err = cmp.Or(err, m.put(charge.Old))
		} else {
			err = cmp.Or(err, m.put(charge.New))
		}
	}
	if err = cmp.Or(err, refusal); err != nil {
		return nil, err
	}
	return append(charges, changes...), nil
}

// readCharges finds what the server has entered in the quotas of a request's namespace.
func (m *mirror) readCharges(r *backend.Request) (charges []kube.Change, _ error) {
	for _, old := range m.View.List(quota.Kind, r.Namespace) {
		if old == r.Before && r.Verb != kube.Create {
			continue
		}
		var current unstructured.Unstructured
		body, err := m.call(http.MethodGet, pathOf(m.Kinds.Versions(quota.Kind)[0], r.Namespace, old.GetName()), "", nil)
		if err == nil {
			err = current.UnmarshalJSON(body)
		}
		if err != nil {
			return nil, fmt.Errorf("read back %s: %w", kube.KeyOf(old), err)
		}
		if status := objects.Map(current.Object, "status"); len(status) > 0 && !objects.SameStatus(old, &current) {
			charged := objects.Shallow(old)
			objects.CopyStatus(charged, &current)
			charges = append(charges, kube.Change{Kind: quota.Kind, Old: old, New: charged})
		}
	}
	return charges, nil
}

// askAboutBinding shows the server a policy's binding as it really is, for as long as it decides about it.
func (m *mirror) askAboutBinding(r *backend.Request) ([]kube.Change, error) {
	if r.Before == nil {
		return m.ask(r)
	}
	if err := m.store(objects.Shallow(r.Before)); err != nil {
		return nil, err
	}
	changes, refusal := m.ask(r)
	latest := r.Before
	if len(changes) > 0 {
		latest = changes[0].New
	}
	if latest == nil {
		return changes, refusal
	}
	return changes, cmp.Or(m.put(latest), refusal)
}

// spareProbes keeps a cluster's own policies from refusing the probes.
func spareProbes(binding kube.Object) {
	content, all := objects.Content(binding), []any{"*"}
	spec, match := maps.Clone(objects.Map(content, "spec")), map[string]any{}
	if spec == nil || binding.GetUID() == probeName {
		return
	}
	maps.Copy(match, objects.Map(spec, "matchResources"))
	match["excludeResourceRules"] = append([]any{map[string]any{
		"apiGroups": all, "apiVersions": all, "resources": all, "operations": all, "resourceNames": []any{probeName},
	}}, objects.List(match, "excludeResourceRules")...)
	content["spec"], spec["matchResources"] = spec, match
}
