// Prints the functions and calls of the Go files named on standard input. See ../symbols.py.
package main

import (
	"bufio"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
)

func main() {
	for names := bufio.NewScanner(os.Stdin); names.Scan(); {
		files := token.NewFileSet()
		tree, err := parser.ParseFile(files, names.Text(), nil, 0)
		if err != nil {
			panic(err)
		}
		show := func(kind string, name *ast.Ident) {
			fmt.Println(kind, name.Name, names.Text(), files.Position(name.Pos()).Line)
		}
		ast.Inspect(tree, func(node ast.Node) bool {
			if function, ok := node.(*ast.FuncDecl); ok {
				show("def", function.Name)
			} else if call, ok := node.(*ast.CallExpr); ok {
				switch callee := call.Fun.(type) {
				case *ast.Ident:
					show("call", callee)
				case *ast.SelectorExpr:
					show("call", callee.Sel)
				}
			}
			return true
		})
	}
}
