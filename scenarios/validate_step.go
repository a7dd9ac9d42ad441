package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upsim/upsim/cluster/kube"
)

// faultFields lists the fields that each type of fault may have besides "for".
// A star marks those that it must have.
var faultFields = map[FaultType][]string{
	NodeCrash:           {"node*"},
	SlowReboot:          {"node", "delay*"},
	FailedReboot:        {"node"},
	SlowPod:             {"namespace", "labels", "image", "delay*"},
	NeverReadyPod:       {"namespace", "labels", "image"},
	CrashingPod:         {"namespace", "labels", "image"},
	FailedPull:          {"namespace", "labels", "image"},
	APIError:            {"actor", "kind", "verbs", "percent"},
	APIConflict:         {"actor", "kind", "verbs", "percent"},
	APIOutage:           {"actor"},
	LostReply:           {"actor", "kind", "verbs", "percent"},
	StaleCache:          {"actor*", "kind", "delay*"},
	Restart:             {"actor*"},
	SlowOperator:        {"operator*", "delay*"},
	DegradedOperator:    {"operator*", "reason", "message"},
	UnavailableOperator: {"operator*", "reason", "message"},
	NotUpgradeable:      {"operator*", "reason", "message"},
}

var writeVerbs = []kube.Verb{
	kube.Create, kube.Update, kube.UpdateStatus, kube.Patch, kube.PatchStatus, kube.Delete, kube.Evict, kube.Bind, kube.Finalize,
}

func (s Step) updates() bool { return s.Update != "" || s.UpdateNodes }

func (v *validator) step(field string, step Step) {
	actions := countSet(step.Install != "", step.Update != "", step.UpdateNodes, step.Overrides != nil, step.Pause != "",
		step.Unpause != "", step.Cordon != "", step.Uncordon != "", len(step.Apply) > 0, step.Patch != nil, step.Delete != "", step.Fault != nil)
	v.require(actions == 1, field,
		"a step needs exactly one of install, update, updateNodes, overrides, pause, unpause, cordon, uncordon, apply, patch, delete and fault")
	v.require(!step.Force || step.Update != "", field+".force", "only an update can be forced")
	v.require(step.AtLatest == 0 || step.When != "" || step.AfterRequest != nil, field+".atLatest", "goes with when or afterRequest")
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

func (v *validator) fault(field string, fault Fault) {
	fields, known := faultFields[fault.Type]
	if !known {
		v.check(field+".type", fmt.Errorf("%q is not one of %v", fault.Type, slices.Sorted(maps.Keys(faultFields))))
		return
	}
	for _, each := range fault.fields() {
		required := slices.Contains(fields, each.name+"*")
		switch {
		case required && each.value == "":
			v.check(field, fmt.Errorf("a fault of type %s needs %s", fault.Type, each.name))
		case each.value != "" && !required && !slices.Contains(fields, each.name):
			v.check(field+"."+each.name, fmt.Errorf("a fault of type %s has only %s and for",
				fault.Type, strings.ReplaceAll(strings.Join(fields, ", "), "*", "")))
		}
	}
	v.require(fault.Percent >= 0 && fault.Percent <= 100, field+".percent", "must be from 1 to 100")
	for _, verb := range fault.Verbs {
		v.verb(field+".verbs", verb)
	}
}
