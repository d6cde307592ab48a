// Prints the functions and calls of the TypeScript files named on standard input. See ../symbols.py.
const fs = require("fs");
const ts = require("typescript");

for (const file of fs.readFileSync(0, "utf8").split("\n")) {
  const tree = ts.createSourceFile(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest, true);
  const show = (kind, name) => {
    if (name && ts.isMemberName(name)) {
      console.log(kind, name.text, file, tree.getLineAndCharacterOfPosition(name.getStart()).line + 1);
    }
  };
  const visit = (node) => {
    const isNamedArrow = ts.isVariableDeclaration(node) && node.initializer && ts.isArrowFunction(node.initializer);
    if (ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || isNamedArrow) show("def", node.name);
    if (ts.isCallExpression(node)) show("call", node.expression.name ?? node.expression);
    ts.forEachChild(node, visit);
  };
  visit(tree);
}
