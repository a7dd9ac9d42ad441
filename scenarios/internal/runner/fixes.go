package runner

import (
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/invariant"
)

// TryFixes sets the Trial of each fix of a result.
func TryFixes(scenario *format.Scenario, options Options, result *format.Result) error {
	var fixes []*invariant.Fix
	for _, violation := range result.Violations {
		if violation.Fix == nil {
			continue
		}
		fixes = append(fixes, violation.Fix)
		for _, edit := range violation.Fix.Edits {
			if !slices.ContainsFunc(options.edits, func(other invariant.Edit) bool { return reflect.DeepEqual(edit, other) }) {
				options.edits = append(options.edits, edit)
			}
		}
	}
	if len(fixes) == 0 {
		return nil
	}
	options.Seed, options.OnEvent, options.OnRequest = result.Seed, nil, nil
	trial, err := Run(scenario, options)
	if err != nil {
		return fmt.Errorf("trying the fixes: %w", err)
	}
	passes := trial.Outcome == invariant.Completed && !slices.ContainsFunc(trial.Violations, func(f invariant.Finding) bool { return !f.Allowed })
	if options.Strict {
		passes = passes && !slices.ContainsFunc(trial.Warnings, func(f invariant.Finding) bool { return !f.Allowed && !f.Expected })
	}
	for _, violation := range result.Violations {
		if violation.Fix == nil {
			continue
		}
		// A hang in place of an outage is no cure, so any violation by the subject counts.
		remains := slices.ContainsFunc(trial.Violations, func(f invariant.Finding) bool { return f.Subject == violation.Subject && !f.Allowed })
		violation.Fix.Trial = &invariant.Trial{
			Cures: !remains && trial.Outcome != invariant.Crashed, Passes: passes, WithOthers: len(options.edits) > len(violation.Fix.Edits),
		}
	}
	return nil
}

// makeEdits is the administrator following advice, and waiting for it to take effect.
func (r *run) makeEdits() error {
	for _, edit := range r.options.edits {
		request := kube.Request{
			Verb: kube.Patch, Kind: schema.GroupKind{Group: edit.Group, Kind: edit.Kind}, Namespace: edit.Namespace, Name: edit.Name,
			Patch: edit.Patch, PatchType: types.MergePatchType, Note: "as advised",
		}
		if edit.Delete {
			request.Verb = kube.Delete
		}
		err := r.admin.Persist(func() error {
			if len(edit.Create) == 0 {
				_, err := r.cluster.Write(request)
				return err
			}
			object := &unstructured.Unstructured{}
			if err := object.UnmarshalJSON(edit.Create); err != nil {
				return err
			}
			return r.admin.Apply(object)
		})
		// An object that only the update makes cannot be edited before it, and its finding stays.
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	r.progress.Renew()
	r.progress.AwaitCalm(settleTime)
	return nil
}
