// Two functions that take 1 and 3 parts of the time, by the process's own CPU clock.
"use strict";

function light() {
    let sum = 0;
    for (let i = 0; i < 2e5; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
}

function heavy() {
    let sum = 0;
    for (let i = 0; i < 6e5; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
}

while (process.cpuUsage().user < 1e6) process.exitCode = light() + heavy() < 0 ? 1 : 0;
