import { useJobs } from '../support/jobs';
import { uploadAtOnce } from '../support/uploads';

const jobs = useJobs();

test(
  '1,000 uploads at once are each run once, and each costs about what one of 100 does',
  async () => {
    await jobs.deploy({ runOnUpload: true });
    const [few, many] = [await uploadAtOnce(jobs, 100, 'few'), await uploadAtOnce(jobs, 1000, 'many')];
    console.table({ 100: few, 1000: many });
    for (const unit of Object.keys(few)) expect(many[unit] / few[unit]).toBeLessThan(1.25);
    expect(jobs.world.cloud.states.throttledCalls).toBe(0);
  },
  30 * 60_000,
);
