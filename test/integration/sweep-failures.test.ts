import { pino } from "pino";
import { contextOf } from "../../functions/config-watcher/context.ts";
import { createController } from "../../functions/config-watcher/controller.ts";
import { readSettings } from "../../functions/config-watcher/settings.ts";
import { NO_METRICS } from "../../functions/platform/controller/instruments.ts";
import { sweep } from "../../functions/platform/controller/sweep.ts";
import { cliOf } from "../support/cli.ts";
import { test } from "../support/shop.ts";
import { expect } from "vitest";

test("doctor reports the failures of a sweep that ran out of time and resumed", async ({ open }) => {
  const shop = await open({ start: false });
  // One more than a page, so that the second part of the sweep meets no failure of its own.
  const names = Array.from({ length: 101 }, (_, index) => `config-${index}`);
  await Promise.all(names.map((name) => shop.createConfig({}, {}, name)));
  const options = {
    ...contextOf(shop.admin, readSettings({}, shop.namespace)),
    metrics: NO_METRICS,
    log: pino({ enabled: false }),
    isOutOfTime: () => true,
    pageSize: 100,
    visit: async ({ name }) => {
      if (name === "config-0" || name === "config-1") throw new Error("the record is too large");
      return undefined;
    },
  };
  const controller = createController(options.settings);
  const finding = async () =>
    (await cliOf(shop).json("doctor")).checks.find(({ check }) => check === "sweep");
  const reported = {
    result: "failed",
    message: expect.stringMatching(/2 failures.*config-[01]: the record is too large/),
  };

  expect(await sweep(controller, options)).toMatchObject({ finished: false, failures: 2 });
  expect(await sweep(controller, options)).toMatchObject({ finished: true, visited: 1 });

  expect(await finding()).toMatchObject(reported);
});
