package compat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

func TestTheReleasedGoAPIIsKept(t *testing.T) {
	folders, err := filepath.Glob("../cmd/*")
	if err != nil {
		t.Fatal(err)
	}
	api := record{}
	for _, folder := range append(folders, "../api/v1") {
		source := load(t, folder)
		for _, file := range source.files {
			source.addDeclarations(api, file)
		}
	}
	holdAgainstRelease(t, "api.txt", api)
}

func TestTheReleasedExitCodesAreKept(t *testing.T) {
	scope := load(t, "../api/v1").checked.Scope()
	codes := record{}
	for _, name := range scope.Names() {
		constant, isConstant := scope.Lookup(name).(*types.Const)
		if isConstant && constant.Type() == scope.Lookup("Outcome").Type() {
			outcome := strings.Trim(constant.Val().ExactString(), `"`)
			codes["the exit code of "+outcome] = strconv.Itoa(v1.Outcome(outcome).ExitCode())
		}
	}
	holdAgainstRelease(t, "exit-codes.txt", codes)
}

// sourcePackage is checked without its imports, which would take seconds to load.
// That is enough for its constants. Other types are recorded as they are written.
type sourcePackage struct {
	path    string
	files   []*ast.File
	checked *types.Package
}

func load(t *testing.T, folder string) sourcePackage {
	names, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	source := sourcePackage{path: strings.TrimPrefix(filepath.ToSlash(folder), "../")}
	positions := token.NewFileSet()
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		source.files = append(source.files, file)
	}
	config := types.Config{IgnoreFuncBodies: true, Error: func(error) {}}
	source.checked, _ = config.Check(source.path, positions, source.files, nil) // it misses the imports
	return source
}

func (s sourcePackage) addDeclarations(api record, file *ast.File) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			s.addFunction(api, node)
		case *ast.TypeSpec:
			s.addType(api, node)
		case *ast.ValueSpec:
			s.addValues(api, node)
		}
		return false
	})
}

func (s sourcePackage) addFunction(api record, function *ast.FuncDecl) {
	if !function.Name.IsExported() {
		return
	}
	name := "func " + s.path + "." + function.Name.Name
	if function.Recv != nil {
		receiver := typesOf(function.Recv)
		if !token.IsExported(strings.TrimPrefix(receiver, "*")) {
			return
		}
		name = fmt.Sprintf("method %s.(%s).%s", s.path, receiver, function.Name)
	}
	api[name] = fmt.Sprintf("func(%s) (%s)", typesOf(function.Type.Params), typesOf(function.Type.Results))
}

// typesOf leaves out the parameters' names, which no caller depends on.
func typesOf(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var all []string
	for _, field := range list.List {
		for range max(1, len(field.Names)) {
			all = append(all, types.ExprString(field.Type))
		}
	}
	return strings.Join(all, ", ")
}

func (s sourcePackage) addType(api record, spec *ast.TypeSpec) {
	if !spec.Name.IsExported() {
		return
	}
	name := s.path + "." + spec.Name.Name
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		api["type "+name] = types.ExprString(spec.Type)
		return
	}
	api["type "+name] = "struct"
	for _, field := range structure.Fields.List {
		promise := types.ExprString(field.Type)
		if field.Tag != nil {
			promise += " " + field.Tag.Value
		}
		if len(field.Names) == 0 {
			api["embedded field "+name+"."+types.ExprString(field.Type)] = promise
		}
		for _, each := range field.Names {
			if each.IsExported() {
				api["field "+name+"."+each.Name] = promise
			}
		}
	}
}

func (s sourcePackage) addValues(api record, spec *ast.ValueSpec) {
	for _, name := range spec.Names {
		if !name.IsExported() {
			continue
		}
		object := s.checked.Scope().Lookup(name.Name)
		of := types.TypeString(object.Type(), types.RelativeTo(s.checked))
		if constant, isConstant := object.(*types.Const); isConstant {
			api["const "+s.path+"."+name.Name] = of + " " + constant.Val().ExactString()
		} else {
			api["var "+s.path+"."+name.Name] = of
		}
	}
}
