package admission

import (
	"strings"

	celgo "github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/upsim/upsim/internal/memo"
)

// program is a policy's compiled expressions.
type program struct {
	conditions, validations, messages, annotations cel.ConditionEvaluator
	// problems are why the server would not store the policy.
	problems field.ErrorList
}

var programs memo.Table[string, *program]

func programOf(spec *admissionv1.ValidatingAdmissionPolicySpec) *program {
	return programs.Get(keyOf(spec), func() *program { return compilePolicy(spec) })
}

// CheckExpressions says which of a policy's expressions do not compile.
func CheckExpressions(spec *admissionv1.ValidatingAdmissionPolicySpec) field.ErrorList {
	return programOf(spec).problems
}

func compilePolicy(spec *admissionv1.ValidatingAdmissionPolicySpec) *program {
	compiler, err := cel.NewCompositedCompiler(baseEnvironment())
	if err != nil {
		panic(err) // it only declares one variable, whatever the policy
	}
	p, at := &program{}, field.NewPath("spec")
	declared := cel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	note := func(at *field.Path, text string, err error) {
		if err != nil {
			p.problems = append(p.problems, field.Invalid(at, text, err.Error()))
		}
	}
	for i, variable := range spec.Variables {
		named := expression{variable.Name, variable.Expression, []*celgo.Type{celgo.AnyType, celgo.DynType}}
		note(at.Child("variables").Index(i).Child("expression"), named.text,
			problemOf(compiler.CompileAndStoreVariable(named, declared, environment.StoredExpressions)))
	}
	compile := func(list, name string, expressions []cel.ExpressionAccessor, declared cel.OptionalVariableDeclarations) cel.ConditionEvaluator {
		evaluator := compiler.CompileCondition(expressions, declared, environment.StoredExpressions)
		if len(evaluator.CompilationErrors()) == 0 {
			return evaluator
		}
		for i, each := range expressions {
			if each != nil {
				note(at.Child(list).Index(i).Child(name), each.GetExpression(),
					problemOf(compiler.CompileCELExpression(each, declared, environment.StoredExpressions)))
			}
		}
		return evaluator
	}
	var validations, annotations []cel.ExpressionAccessor
	messages := make([]cel.ExpressionAccessor, len(spec.Validations))
	for i, validation := range spec.Validations {
		validations = append(validations, boolean(validation.Expression))
		if strings.TrimSpace(validation.MessageExpression) != "" {
			messages[i] = expression{text: validation.MessageExpression, types: []*celgo.Type{celgo.StringType}}
		}
	}
	for _, annotation := range spec.AuditAnnotations {
		annotations = append(annotations, expression{text: annotation.ValueExpression, types: []*celgo.Type{celgo.StringType, celgo.NullType}})
	}
	p.conditions = compile("matchConditions", "expression", conditionsOf(spec.MatchConditions), declared)
	p.validations = compile("validations", "expression", validations, declared)
	p.annotations = compile("auditAnnotations", "valueExpression", annotations, declared)
	p.messages = compile("validations", "messageExpression", messages, cel.OptionalVariableDeclarations{HasParams: declared.HasParams})
	return p
}
