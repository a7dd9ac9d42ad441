package admission

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	celtypes "github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/kube"
)

var (
	policyKind  = schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicy"}
	bindingKind = schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"}
)

// Policies are a cluster's ValidatingAdmissionPolicies that have a binding.
type Policies struct {
	bound []*policy
	stale bool
}

type policy struct {
	*admissionv1.ValidatingAdmissionPolicy
	bindings []*admissionv1.ValidatingAdmissionPolicyBinding
	program  func() *program
}

// FollowPolicies returns the policies of a cluster that has none yet, and keeps them up to date.
func FollowPolicies(view kube.View) *Policies {
	p := &Policies{}
	for _, kind := range []schema.GroupKind{policyKind, bindingKind} {
		view.Watch(kind, func(kube.Change) { p.stale = true })
	}
	return p
}

func (p *Policies) load(view kube.View) {
	p.bound, p.stale = nil, false
	bindings := map[string][]*admissionv1.ValidatingAdmissionPolicyBinding{}
	for _, object := range view.List(bindingKind, "") {
		binding := typed[admissionv1.ValidatingAdmissionPolicyBinding](object)
		bindings[binding.Spec.PolicyName] = append(bindings[binding.Spec.PolicyName], binding)
	}
	for _, object := range view.List(policyKind, "") {
		if own := bindings[object.GetName()]; own != nil {
			definition := typed[admissionv1.ValidatingAdmissionPolicy](object)
			p.bound = append(p.bound, &policy{definition, own, sync.OnceValue(func() *program { return programOf(&definition.Spec) })})
		}
	}
}

// denial is why a policy refuses a request. With no reason it is Invalid.
type denial struct {
	message string
	reason  metav1.StatusReason
}

var denialCodes = map[metav1.StatusReason]int32{
	metav1.StatusReasonForbidden: http.StatusForbidden, metav1.StatusReasonUnauthorized: http.StatusUnauthorized,
	metav1.StatusReasonRequestEntityTooLarge: http.StatusRequestEntityTooLarge,
}

// Check refuses a request that a policy denies.
func (p *Policies) Check(r Review) error {
	// The server exempts the policies themselves, so that a broken one can be removed.
	if len(p.bound) == 0 && !p.stale || r.Kind == policyKind || r.Kind == bindingKind {
		return nil
	}
	if p.stale {
		p.load(r.View)
	}
	for _, each := range p.bound {
		version, matches := r.matchResources(each.Spec.MatchConstraints)
		if !matches || each.Spec.MatchConstraints == nil {
			continue
		}
		paramKind, err := each.paramKind(r)
		if denied := each.onError("failed to configure policy: ", err); denied != nil {
			return r.deny(fmt.Sprintf("'%s'", each.Name), denied)
		} else if err != nil {
			continue
		}
		for _, binding := range each.bindings {
			if _, matches := r.matchResources(binding.Spec.MatchResources); !matches {
				continue
			}
			if denied := each.enforce(input{Review: r, version: version}, paramKind, &binding.Spec); denied != nil {
				return r.deny(fmt.Sprintf("'%s' with binding '%s'", each.Name, binding.Name), denied)
			}
		}
	}
	return nil
}

func (r Review) deny(by string, denied *denial) error {
	message := fmt.Sprintf("ValidatingAdmissionPolicy %s denied request: %s", by, denied.message)
	err := r.forbid("%s", message)
	status := &err.ErrStatus
	status.Reason, status.Code = cmp.Or(denied.reason, metav1.StatusReasonInvalid), cmp.Or(denialCodes[denied.reason], http.StatusUnprocessableEntity)
	status.Details.Causes = []metav1.StatusCause{{Message: message}}
	return err
}

// onError applies the policy's failurePolicy.
func (p *policy) onError(context string, err error) *denial {
	if err == nil || ptr.Deref(p.Spec.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore {
		return nil
	}
	return &denial{message: context + err.Error()}
}

// paramKind is nil if the policy takes no parameters.
func (p *policy) paramKind(r Review) (*kinds.Kind, error) {
	if p.Spec.ParamKind == nil {
		return nil, nil
	}
	wanted := schema.FromAPIVersionAndKind(p.Spec.ParamKind.APIVersion, p.Spec.ParamKind.Kind)
	kind, err := r.Kinds.ByKind(wanted)
	if err != nil {
		return nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", wanted)
	}
	return kind, nil
}

func (p *policy) enforce(in input, paramKind *kinds.Kind, binding *admissionv1.ValidatingAdmissionPolicyBindingSpec) *denial {
	params, err := in.collect(paramKind, binding.ParamRef)
	if err != nil {
		return p.onError("failed to configure binding: ", err)
	}
	denies := slices.Contains(binding.ValidationActions, admissionv1.Deny)
	if !denies && len(p.Spec.AuditAnnotations) == 0 {
		return nil
	}
	in.namespace = kube.Namespaces.Get(in.View, "", in.Namespace)
	for _, in.params = range params {
		meets, err := in.meets(p.program().conditions)
		denied := p.onError("", err)
		if meets {
			denied = p.validate(in)
		}
		if denied != nil && denies {
			return denied
		}
		if !meets {
			continue
		}
		// An annotation that fails denies, whatever the binding's actions.
		annotations, _, _ := in.evaluate(p.program().annotations, celconfig.RuntimeCELCostBudget)
		for _, annotation := range annotations {
			if denied := p.onError("", annotation.Error); denied != nil {
				return denied
			}
		}
	}
	return nil
}

// collect returns the parameters that a binding names, or a single nil if there are to be none.
func (r Review) collect(kind *kinds.Kind, reference *admissionv1.ParamRef) (params []runtime.Object, _ error) {
	if kind == nil || reference == nil {
		return []runtime.Object{nil}, nil
	}
	namespace := reference.Namespace
	if !kind.Is(kinds.Namespaced) && namespace != "" {
		return nil, errors.New("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	} else if kind.Is(kinds.Namespaced) {
		if namespace = cmp.Or(namespace, r.attributes(r.Served.Version).GetNamespace()); namespace == "" {
			return nil, errors.New("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
		}
	}
	if named := r.View.Get(kind.GroupKind(), namespace, reference.Name); named != nil {
		params = append(params, named)
	}
	for _, selected := range r.View.Select(kind.GroupKind(), namespace, reference.Selector) {
		params = append(params, selected)
	}
	if len(params) == 0 && ptr.Deref(reference.ParameterNotFoundAction, "") == admissionv1.DenyAction {
		return nil, errors.New("no params found for policy binding with `Deny` parameterNotFoundAction")
	}
	return params, nil
}

func (p *policy) validate(in input) *denial {
	results, left, err := in.evaluate(p.program().validations, celconfig.RuntimeCELCostBudget)
	for i, result := range results {
		if denied := p.onError("", result.Error); denied != nil {
			return denied
		}
		if result.Error != nil || result.EvalResult == celtypes.True {
			continue
		}
		var computed string
		if messages, _, _ := in.evaluate(p.program().messages, left); i < len(messages) && messages[i].Error == nil && messages[i].EvalResult != nil {
			computed, _ = messages[i].EvalResult.Value().(string)
		}
		if computed = strings.TrimSpace(computed); strings.Contains(computed, "\n") || len(computed) > celconfig.MaxEvaluatedMessageExpressionSizeBytes {
			computed = ""
		}
		validation := &p.Spec.Validations[i]
		return &denial{
			message: cmp.Or(computed, strings.TrimSpace(validation.Message), "failed expression: "+strings.TrimSpace(validation.Expression)),
			reason:  ptr.Deref(validation.Reason, ""),
		}
	}
	return p.onError("", err)
}
