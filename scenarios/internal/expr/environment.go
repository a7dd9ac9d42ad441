package expr

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
)

// No expression can spell these names.
const (
	clusterName = "@cluster"
	orderedName = "@ordered"
)

var (
	clusterType = cel.OpaqueType("cluster")
	objectType  = cel.MapType(cel.StringType, cel.DynType)
)

// function is one word of the vocabulary. All its arguments are strings.
type function struct {
	name      string
	arguments int
	result    *cel.Type
	call      func(r *reader, arguments []string) (any, error)
}

var vocabulary = []function{
	onSubject("object", 1, objectType, func(r *reader, s subject, _ []string) (any, error) { return r.object(s) }),
	onSubject("exists", 1, cel.BoolType, func(r *reader, s subject, _ []string) (any, error) { return r.exists(s) }),
	onSubject("pods", 1, cel.ListType(objectType), func(r *reader, s subject, _ []string) (any, error) { return r.pods(s) }),
	onSubject("ready", 1, cel.IntType, func(r *reader, s subject, _ []string) (any, error) { return r.ready(s) }),
	onSubject("creations", 1, cel.IntType, func(r *reader, s subject, _ []string) (any, error) { return r.creations(s) }),
	onSubject("condition", 2, cel.MapType(cel.StringType, cel.StringType),
		func(r *reader, s subject, rest []string) (any, error) { return r.condition(s, rest[0]) }),
	{"list", 1, cel.ListType(objectType), func(r *reader, a []string) (any, error) { return r.list(a[0], "") }},
	{"list", 2, cel.ListType(objectType), func(r *reader, a []string) (any, error) { return r.list(a[0], a[1]) }},
}

func onSubject(name string, arguments int, result *cel.Type, call func(*reader, subject, []string) (any, error)) function {
	return function{name, arguments, result, func(r *reader, arguments []string) (any, error) {
		s, err := parseSubject(arguments[0])
		if err != nil {
			return nil, err
		}
		return call(r, s, arguments[1:])
	}}
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{cel.OptionalTypes(), ext.Strings(), cel.Variable(clusterName, clusterType)}
	for _, f := range vocabulary {
		options = append(options, cel.Macros(cel.GlobalMacro(f.name, f.arguments, f.expand)), f.declare())
	}
	return cel.NewEnv(append(options, orderedLoops()...)...)
})

// expand passes the cluster as a hidden first argument, so that one program
// serves every run.
func (f function) expand(factory cel.MacroExprFactory, _ ast.Expr, arguments []ast.Expr) (ast.Expr, *cel.Error) {
	if literal, isText := arguments[0].AsLiteral().(types.String); isText && f.name != "list" {
		if _, err := parseSubject(string(literal)); err != nil {
			return nil, factory.NewError(arguments[0].ID(), err.Error())
		}
	}
	return factory.NewCall(f.name, append([]ast.Expr{factory.NewIdent(clusterName)}, arguments...)...), nil
}

func (f function) declare() cel.EnvOption {
	parameters := append([]*cel.Type{clusterType}, slices.Repeat([]*cel.Type{cel.StringType}, f.arguments)...)
	return cel.Function(f.name, cel.Overload(overloadID(f.name, f.arguments), parameters, f.result,
		cel.FunctionBinding(func(values ...ref.Val) ref.Val {
			arguments := make([]string, f.arguments)
			for i := range arguments {
				arguments[i] = string(values[i+1].(types.String))
			}
			result, err := f.call(values[0].(clusterValue).reader, arguments)
			if err != nil {
				return types.WrapErr(err)
			}
			return types.DefaultTypeAdapter.NativeToValue(result)
		})))
}

func overloadID(name string, arguments int) string { return fmt.Sprint(name, "_", arguments) }

// orderedLoops makes all, exists, map and filter take a map's keys in order.
// CEL would take them as Go does.
func orderedLoops() []cel.EnvOption {
	key, value := cel.TypeParamType("K"), cel.TypeParamType("V")
	options := []cel.EnvOption{cel.Function(orderedName,
		cel.Overload("ordered_list", []*cel.Type{cel.ListType(key)}, cel.ListType(key)),
		cel.Overload("ordered_map", []*cel.Type{cel.MapType(key, value)}, cel.ListType(key)),
		cel.SingletonUnaryBinding(ordered))}
	for _, macro := range cel.StandardMacros {
		if macro.IsReceiverStyle() {
			options = append(options, cel.Macros(cel.ReceiverMacro(macro.Function(), macro.ArgCount(),
				func(factory cel.MacroExprFactory, target ast.Expr, arguments []ast.Expr) (ast.Expr, *cel.Error) {
					return macro.Expander()(factory, factory.NewCall(orderedName, target), arguments)
				})))
		}
	}
	return options
}

func ordered(collection ref.Val) ref.Val {
	mapping, isMap := collection.(traits.Mapper)
	if !isMap {
		return collection
	}
	var keys []ref.Val
	for each := mapping.Iterator(); each.HasNext() == types.True; {
		keys = append(keys, each.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		return cmp.Or(strings.Compare(a.Type().TypeName(), b.Type().TypeName()), strings.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	})
	return types.NewRefValList(types.DefaultTypeAdapter, keys)
}

// clusterValue carries a reader through CEL to the functions.
type clusterValue struct{ reader *reader }

var errOpaque = errors.New("the cluster is not a value")

func (clusterValue) ConvertToNative(reflect.Type) (any, error) { return nil, errOpaque }
func (clusterValue) ConvertToType(ref.Type) ref.Val            { return types.WrapErr(errOpaque) }
func (clusterValue) Equal(ref.Val) ref.Val                     { return types.False }
func (clusterValue) Type() ref.Type                            { return clusterType }
func (c clusterValue) Value() any                              { return c.reader }
