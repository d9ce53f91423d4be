from typing import Annotated, Literal

import typer

from council_gateway.cli import terminal

app = typer.Typer()

# Each passes the line to `completing`, and takes what comes back as text. Status 3 asks for file names.
_SCRIPTS = {
    "bash": r"""
_council() {
    local found candidate
    COMPREPLY=()
    found=$(command council --complete bash "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
    [[ $? == 3 ]] && compopt -o default 2>/dev/null
    while IFS= read -r candidate; do
        [[ -n $candidate ]] && COMPREPLY+=("$candidate")
    done <<<"$found"
    return 0
}
complete -F _council council
""",
    "zsh": r"""
_council() {
    local found
    found=$(command council --complete zsh "${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)
    if (( $? == 3 )); then
        compset -P '--*='
        _files
    else
        [[ -n $found ]] && compadd -- "${(@f)found}"
    fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _council council
""",
    "fish": r"""
function __council_complete
    command council --complete fish (commandline -cp | string collect) 2>/dev/null
    if test $status = 3
        __fish_complete_path (commandline -ct)
    end
end
complete --command council --no-files --arguments '(__council_complete)'
""",
}


@app.command()
def completion(
    shell: Annotated[
        Literal["bash", "zsh", "fish"], typer.Argument(metavar="SHELL", help="bash, zsh or fish.")
    ],
) -> None:
    """Print the script with which Tab completes commands, options and room ids.

    Put `eval "$(council completion bash)"` in ~/.bashrc, the same with `zsh` in ~/.zshrc, or
    `council completion fish | source` in ~/.config/fish/config.fish.

    Tab offers the rooms that you may see: this node's, and the cluster's 500 most recently active. It never
    starts a node.
    """
    terminal.say_block(_SCRIPTS[shell].strip())
