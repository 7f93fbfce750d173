# Ordinary work in ~/shop. Each step says its name, so that a failure or a question shows where.
set -e
# pip would ask any rustc for its version, and rustup would then set itself up in this new home.
PATH=/usr/bin:/bin:$(dirname "$(command -v node)")
step() { echo "step $1"; }

step git
git checkout -qb feature
echo more >> readme
git commit -qam more
git checkout -q main
echo new > new
git add new
git commit -qm new
git rebase -q main feature
echo unsaved >> readme
git stash -q
git stash pop -q
git commit -qam saved
git remote add origin "$HOME/served.git"
git push -qu origin feature
git branch -m feature renamed
git gc -q

step vim
printf 'ihello\033:wviminfo\n:wviminfo\n:put =v:errmsg\n:wq\n' > keys
vim -N -s keys edited < /dev/tty
[ "$(cat edited)" = hello ]

step make
printf 'int main() { return 0; }\n' > main.c
make -s -j2 main
./main

step pip
python3 -m venv --without-pip --system-site-packages .venv
python3 - <<'END'
import zipfile
with zipfile.ZipFile("tiny-1-py3-none-any.whl", "w") as wheel:
    wheel.writestr("tiny.py", "def main(): print('tiny')")
    wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
    wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("tiny-1.dist-info/entry_points.txt", "[console_scripts]\ntiny = tiny:main\n")
    wheel.writestr("tiny-1.dist-info/RECORD", "")
END
.venv/bin/python -m pip install -q --no-index --disable-pip-version-check tiny-1-py3-none-any.whl
.venv/bin/tiny

step npm
echo '{"name": "shop", "scripts": {"test": "node server.js"}}' > package.json
cat > server.js <<'END'
require("fs").watch(".").close();
require("os").networkInterfaces();
const server = require("http").createServer((_, reply) => reply.end(require("dependency"))).listen(0, async () => {
  const text = await (await fetch(`http://localhost:${server.address().port}/`)).text();
  process.exit(text === "served" ? 0 : 1);
});
END
npm install --offline --no-audit --no-fund --no-update-notifier --silent ./dependency.tgz
npm test --no-update-notifier --silent

step shells
for shell in dash zsh; do
  $shell -c 'for n in $(seq 100); do : & : > "$TMPDIR/$n"; done; wait'
done
echo "all done"
