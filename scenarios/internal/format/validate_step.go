package format

import (
	"fmt"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/faults"
)

var writeVerbs = []kube.Verb{
	kube.Create, kube.Update, kube.UpdateStatus, kube.Patch, kube.PatchStatus, kube.Delete, kube.Evict, kube.Bind, kube.Finalize,
}

func (v *validator) step(field string, step Step) {
	actions := countSet(step.Install != "", step.Update != "", step.Rollback, step.Kubernetes != "", step.UpdateNodes, step.Overrides != nil, step.Pause != "",
		step.Unpause != "", step.Cordon != "", step.Uncordon != "", len(step.Apply) > 0, step.Patch != nil, step.Delete != "", step.Fault != nil)
	v.require(actions == 1, field,
		"a step needs exactly one of install, update, rollback, kubernetes, updateNodes, overrides, pause, unpause, cordon, uncordon, apply, patch, delete and fault")
	v.require(!step.Force || step.Update != "", field+".force", "only an update can be forced")
	v.require(step.AtLatest == 0 || step.When != "" || step.AfterRequest != nil, field+".atLatest", "goes with when or afterRequest")
	v.kubernetes(field+".kubernetes", step.Kubernetes)
	v.condition(field+".when", step.When)
	v.objects(field+".apply", step.Apply)
	if request := step.AfterRequest; request != nil {
		v.require(request.Count >= 0, field+".afterRequest.count", "must not be negative")
		if request.Verb != "" {
			v.verb(field+".afterRequest.verb", request.Verb)
		}
	}
	if step.Patch != nil {
		v.subject(field+".patch.object", step.Patch.Object)
		v.require(len(step.Patch.With) > 0, field+".patch.with", "the patch is missing")
	}
	if step.Delete != "" {
		v.subject(field+".delete", step.Delete)
	}
	if step.Fault != nil {
		v.fault(field+".fault", *step.Fault)
	}
}

func (v *validator) verb(field, verb string) {
	if !slices.Contains(writeVerbs, kube.Verb(verb)) {
		v.check(field, fmt.Errorf("%q is not one of %v", verb, writeVerbs))
	}
}

func (v *validator) fault(field string, fault faults.Fault) {
	at, err := faults.Validate(fault)
	v.check(field+at, err)
	for _, verb := range fault.Verbs {
		v.verb(field+".verbs", verb)
	}
}
