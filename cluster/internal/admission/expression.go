package admission

import (
	"context"
	"encoding/json"
	"sync"

	celgo "github.com/google/cel-go/cel"
	celtypes "github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/upsim/upsim/internal/memo"
)

// baseEnvironment is that of a 1.34 server, which takes no new expression that 1.33 could not run.
var baseEnvironment = sync.OnceValue(func() *environment.EnvSet { return environment.MustBaseEnvSet(version.MajorMinor(1, 33)) })

// expression is CEL text with the types that it may have.
type expression struct {
	name, text string
	types      []*celgo.Type
}

func (e expression) GetName() string            { return e.name }
func (e expression) GetExpression() string      { return e.text }
func (e expression) ReturnTypes() []*celgo.Type { return e.types }

func boolean(text string) expression {
	return expression{text: text, types: []*celgo.Type{celgo.BoolType}}
}

func conditionsOf(conditions []admissionv1.MatchCondition) (expressions []cel.ExpressionAccessor) {
	for _, condition := range conditions {
		expressions = append(expressions, boolean(condition.Expression))
	}
	return expressions
}

// keyOf identifies a part of an object by its content.
func keyOf[T any](part T) string {
	text, _ := json.Marshal(part) // API types always marshal
	return string(text)
}

// input is what expressions are evaluated on.
type input struct {
	Review
	// version is the one in which a rule matched the request.
	version   string
	params    runtime.Object
	namespace *corev1.Namespace
}

func (in input) evaluate(expressions cel.ConditionEvaluator, budget int64) (results []cel.EvaluationResult, left int64, err error) {
	matched := in.attributes(in.version)
	versioned := &admission.VersionedAttributes{
		Attributes: in.attributes(in.Served.Version), VersionedKind: matched.GetKind(),
		VersionedObject: admission.NewLazyObject(matched.GetObject()), VersionedOldObject: admission.NewLazyObject(matched.GetOldObject()),
	}
	request := cel.CreateAdmissionRequest(versioned.Attributes, metav1.GroupVersionResource(matched.GetResource()), metav1.GroupVersionKind(matched.GetKind()))
	bindings := cel.OptionalVariableBindings{VersionedParams: in.params, Authorizer: in.authorizer()}
	return expressions.ForInput(context.Background(), versioned, request, bindings, cel.CreateNamespaceObject(in.namespace), budget)
}

// meets evaluates match conditions. One that is false outweighs the errors of others.
func (in input) meets(conditions cel.ConditionEvaluator) (bool, error) {
	in.namespace = nil
	results, _, err := in.evaluate(conditions, celconfig.RuntimeCELCostBudgetMatchConditions)
	failures := []error{err}
	for _, result := range results {
		if result.EvalResult == celtypes.False {
			return false, nil
		}
		failures = append(failures, result.Error)
	}
	if err := utilerrors.NewAggregate(failures); err != nil {
		return false, err
	}
	return true, nil
}

var (
	webhookCompiler  = sync.OnceValue(func() cel.Compiler { return cel.NewCompiler(baseEnvironment()) })
	webhookVariables = cel.OptionalVariableDeclarations{HasAuthorizer: true}
	webhookCompiled  memo.Table[string, cel.ConditionEvaluator]
)

// MeetsConditions evaluates a webhook's matchConditions, in the version in which
// its rules matched. The error is the refusal of a webhook that fails closed.
func (r Review) MeetsConditions(conditions []admissionv1.MatchCondition, version string) (bool, error) {
	if len(conditions) == 0 {
		return true, nil
	}
	compiled := webhookCompiled.Get(keyOf(conditions), func() cel.ConditionEvaluator {
		var results []cel.CompilationResult
		for _, condition := range conditionsOf(conditions) {
			results = append(results, webhookCompiler().CompileCELExpression(condition, webhookVariables, environment.StoredExpressions))
		}
		return cel.NewCondition(results)
	})
	meets, err := input{Review: r, version: version}.meets(compiled)
	if err != nil {
		return false, r.forbid("%w", err)
	}
	return meets, nil
}

var webhookProblems memo.Table[string, error]

// CheckCondition says why the server would not store a webhook's match condition, or returns nil.
func CheckCondition(text string) error {
	return webhookProblems.Get(text, func() error {
		return problemOf(webhookCompiler().CompileCELExpression(boolean(text), webhookVariables, environment.NewExpressions))
	})
}

func problemOf(compiled cel.CompilationResult) error {
	if compiled.Error == nil {
		return nil
	}
	return compiled.Error
}
