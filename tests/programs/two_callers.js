// Two callers of one function, with three quarters and a quarter of the time.
// Only the sum of the user's and the system's time is exact.
const now = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6;
let sink = 1;

function spin(count) {
  let x = sink;
  for (let i = 0; i < count; i++) x = (x * 31 + i) % 1000003;
  return x;
}

function work(seconds) {
  const start = now();
  // By way of a function that is built in, and so lies in the executable.
  while (now() - start < seconds) [200000, 200000].forEach((count) => (sink = spin(count)));
  return now() - start;
}

const heavy = () => work(0.15);
const light = () => work(0.05);

for (let i = 0; i < 4; i++) console.log(`truth heavy ${heavy()}\ntruth light ${light()}`);
console.log(`truth pid ${process.pid}`);
