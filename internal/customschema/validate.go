package customschema

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
)

// Validate checks an object, and its step from old unless that is nil. As on
// the server, an invalid value passes if the update leaves it alone.
func (s *Schema) Validate(content, old map[string]any) field.ErrorList {
	if s == nil {
		return nil
	}
	var problems field.ErrorList
	if s.embeds {
		problems = objectmeta.Validate(context.Background(), nil, content, s.structure, false)
	}
	if old == nil {
		if !s.outline.valid(s.whole, content) {
			problems = append(problems, validation.ValidateCustomResource(nil, content, s.whole)...)
		}
		problems = append(problems, s.duplicates(content)...)
		return s.withRules(problems, content, nil)
	}
	step := s.correlate(content, old)
	if !s.outline.valid(s.whole, content) {
		problems = append(problems, validation.ValidateCustomResourceUpdate(nil, content, old, s.whole, validation.WithRatcheting(step))...)
	}
	return s.withRules(append(problems, s.newDuplicates(content, old)...), content, old, cel.WithRatcheting(step))
}

// ValidateStatus checks an update through the status subresource.
func (s *Schema) ValidateStatus(content, old map[string]any) field.ErrorList {
	if s == nil {
		return nil
	}
	step, problems := s.correlate(content, old), s.newDuplicates(content, old)
	if status, set := content["status"]; set && s.status != nil && !s.outline.child("status").valid(s.status, status) {
		problems = append(problems, validation.ValidateCustomResourceUpdate(
			field.NewPath("status"), status, old["status"], s.status, validation.WithRatcheting(step.Key("status")))...)
	}
	return s.withRules(problems, content, old, cel.WithRatcheting(step))
}

func (s *Schema) correlate(content, old map[string]any) *common.CorrelatedObject {
	return common.NewCorrelatedObject(content, old, &model.Structural{Structural: s.structure})
}

func (s *Schema) duplicates(content map[string]any) field.ErrorList {
	if !s.outline.mayRepeat(content) {
		return nil
	}
	return listtype.ValidateListSetsAndMaps(nil, s.structure, content)
}

// newDuplicates checks sets and keyed lists, unless the old object already had a duplicate.
func (s *Schema) newDuplicates(content, old map[string]any) field.ErrorList {
	problems := s.duplicates(content)
	if len(problems) == 0 || len(s.duplicates(old)) > 0 {
		return nil
	}
	return problems
}

// blocking are the problems after which a CEL rule's types and cost cannot be trusted.
var blocking = []field.ErrorType{
	field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
}

func (s *Schema) withRules(problems field.ErrorList, content map[string]any, old any, options ...cel.Option) field.ErrorList {
	if slices.ContainsFunc(problems, func(problem *field.Error) bool { return slices.Contains(blocking, problem.Type) }) {
		return problems
	}
	broken, _ := s.rules().Validate(context.Background(), nil, s.structure, content, old, celconfig.RuntimeCELCostBudget, options...)
	return append(problems, broken...)
}
