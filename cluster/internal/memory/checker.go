package memory

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/internal/fieldpath"
)

const immutable = "field is immutable"

// checker collects what is wrong with an object.
type checker struct{ problems field.ErrorList }

func (c *checker) add(problems ...*field.Error) { c.problems = append(c.problems, problems...) }

func (c *checker) check(holds bool, path *field.Path, value any, detail string) {
	if !holds {
		c.add(field.Invalid(path, value, detail))
	}
}

func (c *checker) require(holds bool, path *field.Path) {
	if !holds {
		c.add(field.Required(path, ""))
	}
}

func (c *checker) forbid(present bool, path *field.Path, detail string) {
	if present {
		c.add(field.Forbidden(path, detail))
	}
}

func (c *checker) explain(path *field.Path, value any, details []string) {
	for _, detail := range details {
		c.add(field.Invalid(path, value, detail))
	}
}

func (c *checker) unique(path *field.Path, seen *[]string, value string) {
	if slices.Contains(*seen, value) {
		c.add(field.Duplicate(path, value))
	}
	*seen = append(*seen, value)
}

func oneOf[T ~string](c *checker, path *field.Path, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		c.add(field.NotSupported(path, value, slices.Clone(allowed)))
	}
}

// optionalOneOf lets the field be absent.
func optionalOneOf[T ~string](c *checker, parent *field.Path, name string, value *T, allowed ...T) {
	if value != nil {
		oneOf(c, parent.Child(name), *value, allowed...)
	}
}

func notNegative[T int32 | int64](c *checker, path *field.Path, value *T) {
	if value != nil && *value < 0 {
		c.add(field.Invalid(path, *value, "must be greater than or equal to 0"))
	}
}

func unchanged[T any](c *checker, path *field.Path, value, old *T) {
	if !fieldpath.Same(value, old) {
		c.add(field.Invalid(path, *value, immutable))
	}
}

// plain reports whether a name is surely a DNS label, without the library's
// regular expressions, which would be most of the cost of creating a pod.
func plain(name string) bool {
	for i := range len(name) {
		if b := name[i]; (b < 'a' || b > 'z') && (b < '0' || b > '9') && (b != '-' || i == 0 || i == len(name)-1) {
			return false
		}
	}
	return name != "" && len(name) <= validation.DNS1123LabelMaxLength
}

func plainDotted(name string) bool {
	for part := range strings.SplitSeq(name, ".") {
		if !plain(part) {
			return false
		}
	}
	return len(name) <= validation.DNS1123LabelMaxLength
}

func plainKey(key string) bool {
	prefix, name, qualified := strings.Cut(key, "/")
	if !qualified {
		return plainValue(key)
	}
	return plainDotted(prefix) && plainValue(name)
}

// plainValue reports whether text is surely a label's value, or its name.
func plainValue(text string) bool {
	for i := range len(text) {
		b := text[i]
		alphanumeric := b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9'
		if !alphanumeric && (b != '-' && b != '_' && b != '.' || i == 0 || i == len(text)-1) {
			return false
		}
	}
	return text != "" && len(text) <= validation.DNS1123LabelMaxLength
}

// label checks a required name that must be a DNS label.
func (c *checker) label(path *field.Path, name string) {
	if c.require(name != "", path); name != "" && !plain(name) {
		c.explain(path, name, validation.IsDNS1123Label(name))
	}
}

// reference checks the required name of another object.
func (c *checker) reference(path *field.Path, name string) {
	if c.require(name != "", path); name != "" && !plainDotted(name) {
		c.explain(path, name, validation.IsDNS1123Subdomain(name))
	}
}

// key checks a required name that has the form of a label's key.
func (c *checker) key(path *field.Path, key string) {
	if !plainKey(key) {
		c.explain(path, key, validation.IsQualifiedName(key))
	}
}

func (c *checker) address(path *field.Path, address string) {
	c.add(validation.IsValidIPForLegacyField(path, address, false, nil)...)
}

func (c *checker) labels(path *field.Path, labels map[string]string) {
	for key, value := range labels { // any order
		if !plainKey(key) || value != "" && !plainValue(value) {
			c.add(metavalidation.ValidateLabels(map[string]string{key: value}, path)...)
		}
	}
}

func (c *checker) selector(path *field.Path, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	c.labels(path.Child("matchLabels"), selector.MatchLabels)
	for i, expression := range selector.MatchExpressions {
		c.add(metavalidation.ValidateLabelSelectorRequirement(expression,
			metavalidation.LabelSelectorValidationOptions{}, path.Child("matchExpressions").Index(i))...)
	}
}

func (c *checker) port(path *field.Path, port intstr.IntOrString) {
	if port.Type == intstr.String {
		c.explain(path, port.StrVal, validation.IsValidPortName(port.StrVal))
	} else {
		c.explain(path, port.IntVal, validation.IsValidPortNum(int(port.IntVal)))
	}
}

// amount checks a count or a percentage, and returns its number.
func (c *checker) amount(path *field.Path, amount *intstr.IntOrString, capped bool) int {
	if amount == nil {
		return 0
	}
	if amount.Type == intstr.Int {
		notNegative(c, path, &amount.IntVal)
		return int(amount.IntVal)
	}
	c.explain(path, amount.StrVal, validation.IsValidPercent(amount.StrVal))
	percent, _ := strconv.Atoi(strings.TrimSuffix(amount.StrVal, "%"))
	c.check(!capped || percent <= 100, path, amount.StrVal, "must not be greater than 100%")
	return percent
}
