package memory

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/customschema"
)

var (
	metadataPath = field.NewPath("metadata")
	specPath     = field.NewPath("spec")

	labelsPath, annotationsPath = metadataPath.Child("labels"), metadataPath.Child("annotations")
	ownersPath, finalizersPath  = metadataPath.Child("ownerReferences"), metadataPath.Child("finalizers")
)

func invalid(r *backend.Request, problems field.ErrorList) error {
	if len(problems) == 0 {
		return nil
	}
	// Some come out of maps, and the message must not vary between runs.
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return apierrors.NewInvalid(r.Kind, r.Name, problems)
}

// validate checks an object, and its step from old unless that is nil.
func (d *decider) validate(r *backend.Request, next, old kube.Object) error {
	c := checker{validateMetadata(r.Served, next, old)}
	switch {
	case r.Served.Custom():
		c.add(customschema.Of(r.Served.Schema).Validate(objects.Content(next), objects.Content(old))...)
	case r.Kind == kube.CRDs:
		c.add(validateDefinition(next, old)...)
		c.definitionDetails(objects.Map(objects.Content(next), "spec"), objects.Map(objects.Content(old), "spec"))
	case kube.TemplateOf(next) != nil:
		c.workload(next, old)
	case !r.Served.Typed():
		c.rareKind(next, old)
	default:
		c.object(next, old)
	}
	return invalid(r, c.problems)
}

func nameRule(kind *kinds.Kind) apivalidation.ValidateNameFunc {
	switch {
	case kind.GroupKind() == kube.Namespaces.GroupKind, kind.GroupKind() == kube.StatefulSets.GroupKind:
		return apivalidation.NameIsDNSLabel
	case kind.GroupKind() == kube.Services.GroupKind:
		return apivalidation.NameIsDNS1035Label
	case kind.Group == rbacv1.GroupName, kind.Group == policyv1.GroupName, kind.Kind == "Event", kind.Kind == "APIService", kind.Kind == "IPAddress",
		kind.Kind == "CertificateSigningRequest":
		return pathSegmentRule
	}
	return apivalidation.NameIsDNSSubdomain
}

func pathSegmentRule(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

func validateMetadata(kind *kinds.Kind, next, old kube.Object) field.ErrorList {
	var c checker
	if name := next.GetName(); name == "" {
		c.add(field.Required(metadataPath.Child("name"), "name or generateName is required"))
	} else if old == nil && (!plain(name) || name[0] <= '9') {
		c.explain(metadataPath.Child("name"), name, nameRule(kind)(name, false))
	}
	c.labels(labelsPath, next.GetLabels())
	c.annotations(annotationsPath, next.GetAnnotations())
	c.add(apivalidation.ValidateOwnerReferences(next.GetOwnerReferences(), ownersPath)...)
	finalizers, at := next.GetFinalizers(), finalizersPath
	c.add(apivalidation.ValidateFinalizers(finalizers, at)...)
	for i, finalizer := range finalizers {
		standard := strings.Contains(finalizer, "/") || propagates(finalizer) || finalizer == string(corev1.FinalizerKubernetes)
		c.check(standard || !strictFinalizers(kind), at.Index(i), finalizer, "name is neither a standard finalizer name nor is it fully qualified")
	}
	if old == nil {
		return c.problems
	}
	if old.GetDeletionTimestamp() != nil {
		c.add(apivalidation.ValidateNoNewFinalizers(finalizers, old.GetFinalizers(), at)...)
	}
	if uid := next.GetUID(); uid != old.GetUID() {
		c.add(field.Invalid(metadataPath.Child("uid"), uid, immutable))
	}
	if deleted, grace := next.GetDeletionTimestamp(), next.GetDeletionGracePeriodSeconds(); deleted != old.GetDeletionTimestamp() || grace != old.GetDeletionGracePeriodSeconds() {
		unchanged(&c, metadataPath.Child("deletionTimestamp"), new(deleted), new(old.GetDeletionTimestamp()))
		unchanged(&c, metadataPath.Child("deletionGracePeriodSeconds"), new(grace), new(old.GetDeletionGracePeriodSeconds()))
	}
	return c.problems
}

// strictFinalizers reports whether a kind refuses a finalizer with no domain.
func strictFinalizers(kind *kinds.Kind) bool {
	switch kind.Group {
	case corev1.GroupName, "autoscaling", "networking.k8s.io", "storage.k8s.io", "flowcontrol.apiserver.k8s.io":
		return true
	case policyv1.GroupName, kube.ValidatingWebhooks.Group:
		return false
	}
	return kind.Typed()
}

func (c *checker) annotations(at *field.Path, annotations map[string]string) {
	size, usual := 0, true
	for key, value := range annotations { // any order
		size, usual = size+len(key)+len(value), usual && plainKey(key)
	}
	if !usual || size > apivalidation.TotalAnnotationSizeLimitB {
		c.add(apivalidation.ValidateAnnotations(annotations, at)...)
	}
}
